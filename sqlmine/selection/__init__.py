"""Choosing the columns worth learning from."""
