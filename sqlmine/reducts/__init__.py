"""Dependencies between columns, and the choice of columns by g3, rough sets and fuzzy sets."""
