"""The columns of the tables that a source's foreign keys lead to. docs/reference/joins.md has the rules."""

from sqlmine.source.joins.joining import Joined, join_parents
from sqlmine.source.joins.links import Join, KnownBy, Pair

__all__ = ["Join", "Joined", "KnownBy", "Pair", "join_parents"]
