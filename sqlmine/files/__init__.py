"""Files and DataFrames as tables in DuckDB. `loading` has the steps from a file to its table."""
