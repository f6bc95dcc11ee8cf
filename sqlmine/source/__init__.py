"""The rows that are mined: tables, the user's SQL, joins, derived columns and cutoffs."""
