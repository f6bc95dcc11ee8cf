"""Applying a stored predictor to new rows: reading them as in training, and scoring them."""
