"""Finding the derived columns that are worth having: from related tables, and within a row."""
