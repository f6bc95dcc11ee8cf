"""Files and DataFrames as the tables of a DuckDB database in memory.

Parquet has types of its own. Every other file is first read as `Cells` of text, by `delimited`,
`json_lines` or `workbook`, and `columns` then gives each column the type that all its cells allow.
"""
