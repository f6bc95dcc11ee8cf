"""The Python API: the one place that wires the steps together.

`options` and `verbs` import nothing heavy, since the command line reads them to print its help.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlmine.api.database import Database, connect
    from sqlmine.api.result import Result

__all__ = ["Database", "Result", "connect"]


def __getattr__(name: str) -> object:
    # These load on first use, so that the command line's help need not wait for NumPy.
    if name in __all__:
        return getattr(import_module("sqlmine.api.database"), name)
    raise AttributeError(f"module 'sqlmine.api' has no attribute {name!r}")
