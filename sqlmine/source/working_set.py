"""The working set: the rows that a search runs on, and the engine that holds them.

A row store is good at one scan and poor at hundreds, so its rows are copied into an embedded DuckDB. It then
needs no temporary table either, so the same is done for a back end that is only a `Reader`. Of a large table,
in any engine, a sample is searched.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from sqlmine.base.errors import DatabaseError, SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.base.options import ConnectOptions
from sqlmine.engines import Reader, Workspace
from sqlmine.engines.duckdb import DuckDBWorkspace, EmbeddedDuckDB
from sqlmine.engines.transactions import RepeatableReads
from sqlmine.observer import Observer
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.sampling import Emphasis, draw_sample, sample_size
from sqlmine.source.snapshot import Field, Snapshot, take_snapshot
from sqlmine.source.transfer import InexactError, transfer


@dataclass(frozen=True)
class SearchSettings:
    """Which rows a search runs on, and where: all or a sample, in place or in a copy."""

    emphasis: Callable[[Snapshot], Emphasis]
    """Says which of these rows a sample should favour."""
    exact: bool = False
    in_place: bool = False
    seed: int = 0
    excluded: Collection[str] = ()
    """See `Snapshot.of`."""
    unused: frozenset[str] = frozenset()
    """The columns that the user leaves out, and whose values no copy may have."""


class WorkingSet:
    """A context that holds one view of the source's engine, and keeps any copy of its rows alive."""

    def __init__(self, source: Reader, observer: Observer, memory_limit: str | None = None) -> None:
        self._observer = observer
        self.source = source
        self._options = ConnectOptions(memory_limit=memory_limit)
        self._reading = ExitStack()  # the source's workspace
        self._repeatable_read = ExitStack()  # within it, any transaction that a sample needs
        self._searching = ExitStack()  # the embedded DuckDB
        self._why_in_place: str | None = None
        self._rows_read = 0

    def __enter__(self) -> Self:
        if isinstance(self.source, Workspace):
            self._reading.enter_context(self.source.workspace())
        self._reading.enter_context(self._repeatable_read)
        return self

    def __exit__(self, *raised: Any) -> None:
        with self._searching:
            self._reading.__exit__(*raised)
        error = raised[1]
        if self._why_in_place and isinstance(error, DatabaseError):
            raise DatabaseError(
                Message(
                    "It had to be searched in place, since {reason}. {cause}",
                    reason=self._why_in_place,
                    cause=error.message,
                )
            ) from error

    def snapshot(self, source: ExtendedSource, settings: SearchSettings) -> Snapshot:
        """The rows to search. They stay in place if that is asked for, or if no copy would be exact."""
        if not settings.in_place:
            try:
                return self._searched_rows(source, settings)
            except InexactError as reason:
                if not isinstance(self.source, Workspace):
                    raise SqlmineError(
                        f"{self.source.name} can only be read, and its rows cannot be copied, since {reason}."
                        " Cast it or leave it out in a SELECT."
                    ) from reason
                self._why_in_place = f"{reason}; cast it or leave it out in a SELECT"
                self._searching.close()
                self._repeatable_read.close()
        return take_snapshot(source.source, source.target, settings.excluded)

    def notes(self, snapshot: Snapshot, coded_rows: int = 0) -> list[str]:
        """Where the rows were searched, and how many left a server, whole or as codes."""
        notes = [f"It was searched in place, since {self._why_in_place}."] if self._why_in_place else []
        if not self.source.is_server:
            return notes
        if coded_rows and not self._rows_read:
            return [*notes, f"{coded_rows:,} rows left the server as codes, with their amounts and days."]
        if not self._rows_read:
            return [*notes, f"All {snapshot.rows:,} rows were searched, and none left the server."]
        left = f"{self._rows_read:,} rows left the server"
        told = left if snapshot.population else f"All {left}, and all were searched"
        if not isinstance(self.source, Workspace):
            return [*notes, f"{told}."]
        return [*notes, f"{told}. {flag('in_place')} keeps them there, in temporary tables."]

    def _searched_rows(self, source: ExtendedSource, settings: SearchSettings) -> Snapshot:
        engine = self.source
        live = Snapshot.of(source.source, source.target, settings.excluded)
        size = sample_size(live)
        fetch = partial(self._fetch, withheld=settings.unused)
        may_sample = not settings.exact and source.is_repeatable
        if may_sample and isinstance(engine, RepeatableReads) and source.original.has_more_rows(size):
            self._repeatable_read.enter_context(engine.repeatable_read())
            population = live.counted()
        elif engine.is_row_store or not isinstance(engine, Workspace):
            population = fetch(live, live.stored_fields).counted()
            # A transaction that stayed open through the search would hold up vacuum, or a standby's replay.
            self._reading.close()
        else:
            population = take_snapshot(source.source, source.target, settings.excluded)
        if population.rows + population.skipped_rows > size:
            if settings.exact:
                return population
            self._observer.progress("Drawing a sample")
            return draw_sample(population, settings.seed, fetch, settings.emphasis(population))
        if isinstance(population.engine, DuckDBWorkspace):
            return population
        return fetch(population, population.stored_fields)

    def _fetch(self, rows: Snapshot, fields: Sequence[Field], withheld: frozenset[str]) -> Snapshot:
        if isinstance(rows.engine, DuckDBWorkspace):
            return rows.materialized()
        self._observer.progress("Reading the rows")
        local = EmbeddedDuckDB("the working set", self._observer, self._options)
        self._searching.callback(local.close)
        rows = replace(rows, withheld=withheld)
        table = transfer(rows, fields, local, on_read=self._count)
        return rows.held_in(local, table)

    def _count(self, rows: int) -> None:
        self._rows_read += rows
