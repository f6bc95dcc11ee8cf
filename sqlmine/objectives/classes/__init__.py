"""A target whose values are classes."""
