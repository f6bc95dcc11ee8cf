"""Decision trees: one grower, and the algorithms as declarations of how it splits and prunes."""
