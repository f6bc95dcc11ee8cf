"""Applying a stored predictor to new rows: reading them as in training, comparing them, and scoring them."""
