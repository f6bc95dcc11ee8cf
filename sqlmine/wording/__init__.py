"""Conditions and lines in words, as reports, stored rows and the reasons for scores all say them."""
