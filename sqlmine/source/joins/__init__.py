"""The tables that keys relate to a source. docs/reference/joins.md has the rules."""

from sqlmine.source.joins.links import Join, KeyPair, KnownBy
from sqlmine.source.joins.relatives import Relatives

__all__ = ["Join", "KeyPair", "KnownBy", "Relatives"]
