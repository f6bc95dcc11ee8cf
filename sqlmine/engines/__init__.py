"""The databases that sqlmine works in. Their differences in SQL and in drivers stay inside this package."""

from sqlmine.engines.dialect import Dialect, dialect_named
from sqlmine.engines.engine import Engine
from sqlmine.engines.reader import Reader
from sqlmine.engines.workspace import Workspace
from sqlmine.engines.writer import Writer

__all__ = ["Dialect", "Engine", "Reader", "Workspace", "Writer", "dialect_named"]
