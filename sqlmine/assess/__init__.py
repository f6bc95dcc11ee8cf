"""A stored predictor against new rows: whether they have drifted, and whether it still holds."""
