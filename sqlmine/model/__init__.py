"""What sqlmine finds, and its SQL: apart from how it is found, stored and worded. It does no I/O."""
