"""What sqlmine learns, apart from how it was learned: conditions, trees, rules and their SQL."""
