"""Short, tested answers from the database that you already have. Start with `connect`."""

from importlib import import_module
from typing import TYPE_CHECKING

from sqlmine.base.dry_runs import DryRun
from sqlmine.base.errors import DriftError, SqlmineError

if TYPE_CHECKING:
    from sqlmine.api import Database, Result, connect

__all__ = ["Database", "DriftError", "DryRun", "Result", "SqlmineError", "connect"]


def __getattr__(name: str) -> object:
    # The API loads on first use, so that the command line's help need not wait for NumPy.
    if name in __all__:
        return getattr(import_module("sqlmine.api"), name)
    raise AttributeError(f"module 'sqlmine' has no attribute {name!r}")
