"""What sqlmine finds, apart from how it was found: a type for each kind of result, its SQL and its rows."""
