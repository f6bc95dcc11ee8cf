"""The tables in which tracked selections keep their rows.

A copy is written under a new name before the model that names it is saved, and the previous copy is dropped
afterwards. So whenever work is cut short, the stored model and its copy belong together.
"""

import re
import time
from collections.abc import Collection
from contextlib import suppress
from uuid import uuid4

from sqlmine.base.errors import DatabaseError
from sqlmine.engines import Writer

COPY = re.compile(r"sqlmine_copy_(\d+)_[0-9a-f]{8}")
ABANDONED_SECONDS = 7 * 24 * 3600
"""A copy that no model names may be that of another process at work, unless it is this old."""


def new_copy_name() -> str:
    """A name for a new copy, which holds the time at which it was made."""
    return f"sqlmine_copy_{int(time.time())}_{uuid4().hex[:8]}"


def keep_copy(engine: Writer, name: str, query: str) -> None:
    """Store a query's rows as the copy of that name."""
    engine.create_table_as(name, query)


def drop_copy(engine: Writer, name: str) -> None:
    """Drop a copy, and ignore a failure: a copy that stays behind is dropped later as abandoned."""
    if COPY.fullmatch(name):
        with suppress(DatabaseError):
            engine.execute(f"DROP TABLE IF EXISTS {name}")


def drop_abandoned(engine: Writer, named: Collection[str]) -> None:
    """Drop the old copies that are not among those `named` by a stored model."""
    for table in engine.tables():
        copy_name = COPY.fullmatch(table.name)
        if not copy_name or table.name in named:
            continue
        made_at = int(copy_name[1])
        if time.time() - made_at > ABANDONED_SECONDS:
            drop_copy(engine, table.name)
