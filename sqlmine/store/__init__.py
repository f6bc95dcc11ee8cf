"""Models as plain tables in a database."""
