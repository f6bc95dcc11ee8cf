"""The Python API: the one place that wires the steps together."""

from sqlmine.api.database import Database, connect
from sqlmine.api.result import Result

__all__ = ["Database", "Result", "connect"]
