"""The databases that sqlmine works in. Their differences in SQL and in drivers stay inside this package."""

from sqlmine.engines.base import Engine
from sqlmine.engines.dialect import Dialect, dialect_named

__all__ = ["Dialect", "Engine", "dialect_named"]
