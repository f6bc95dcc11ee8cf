"""Ordered rule sets, from a tree or from a rough-set reduct."""
