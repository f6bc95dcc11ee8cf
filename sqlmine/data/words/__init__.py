"""Placing the words and ranges of a mixed column among its numbers."""
