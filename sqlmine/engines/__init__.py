"""The databases that sqlmine works in. Nothing outside this package knows one from another."""

from sqlmine.engines.base import Engine
from sqlmine.engines.dialect import Dialect
from sqlmine.engines.registry import dialect_named, open_engine, open_engines

__all__ = ["Dialect", "Engine", "dialect_named", "open_engine", "open_engines"]
