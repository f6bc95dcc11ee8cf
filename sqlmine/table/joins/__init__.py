"""The columns of the tables that a source's foreign keys lead to. docs/joins.md has the rules."""

from sqlmine.table.joins.join import Join
from sqlmine.table.joins.joining import Joined, join_parents
from sqlmine.table.joins.links import Known, Pair

__all__ = ["Join", "Joined", "Known", "Pair", "join_parents"]
