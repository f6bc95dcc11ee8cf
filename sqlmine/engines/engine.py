"""A database that can do all that sqlmine asks."""

from sqlmine.engines.workspace import Workspace
from sqlmine.engines.writer import Writer


class Engine(Workspace, Writer):
    """A connection that is a `Reader`, a `Workspace` and a `Writer` at once."""
