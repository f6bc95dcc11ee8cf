"""SQL that generates the sample shop."""
