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

from sqlmine.base.dry_runs import DryRun, Scan
from sqlmine.base.errors import DatabaseError, SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.base.options import ConnectOptions
from sqlmine.engines import Reader, Workspace
from sqlmine.engines.duckdb import DuckDBWorkspace, EmbeddedDuckDB
from sqlmine.engines.transactions import RepeatableReads
from sqlmine.observer import Observer
from sqlmine.source.census import with_census
from sqlmine.source.dry_run import planned_scans
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.sampling import Emphasis, draw_sample, sample_size
from sqlmine.source.snapshot import Field, Snapshot, take_snapshot
from sqlmine.source.steadiness import (
    depends_on_chance,
    has_snapshot_reads,
    is_surely_repeatable,
    measures_events,
)
from sqlmine.source.transfer import InexactError, transfer
from sqlmine.source.withholding import without_unread

LIVE_TOLERANCE = 0.01
"""A warehouse's table may grow or shrink by this share between scans. A note then gives both totals."""
SAMPLES_WORTH_COPYING = 4
"""Rows whose events are measured are copied once, up to so many samples' worth, and not scanned again."""


@dataclass(frozen=True)
class SearchSettings:
    """Which rows a search runs on, and where: all or a sample, in place or in a copy."""

    emphasis: Callable[[Snapshot], Emphasis]
    """Says which of these rows a sample should favour."""
    exact: bool = False
    exact_up_to: int = 0
    """A table of so many rows is not sampled, although a sample would be smaller."""
    in_place: bool = False
    needs_duckdb: bool = False
    """Whether a column that DuckDB cannot hold is copied as text, rather than searched in place."""
    as_text: frozenset[str] = frozenset()
    seed: int = 0
    excluded: Collection[str] = ()
    """See `Snapshot.of`."""
    unused: frozenset[str] = frozenset()
    """The columns that the user leaves out, and whose values no copy may have."""


class WorkingSet:
    """A context that holds one view of the source's engine, and keeps any copy of its rows alive."""

    def __init__(
        self, source: Reader, observer: Observer, memory_limit: str | None = None, *, reads_once: bool = False
    ) -> None:
        self._reads_once = reads_once
        """Whether all the rows are copied, since they have been seen to change between scans."""
        self._may_change = False
        self._why_copied: str | None = None
        self._observer = observer
        self.source = source
        self._options = ConnectOptions(memory_limit=memory_limit)
        self._reading = ExitStack()  # the source's workspace
        self._repeatable_read = ExitStack()  # within it, any transaction that a sample needs
        self._searching = ExitStack()  # all that lasts until the search ends
        self._copies = self._searching.enter_context(ExitStack())  # within it, any embedded DuckDB
        self._why_in_place: str | None = None
        self._rows_read = 0

    def __enter__(self) -> Self:
        self._searching.enter_context(self.source.meter.command())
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
        if self.source.meter.is_dry:
            raise DryRun(self._planned_scans(source, settings))
        if not settings.in_place:
            try:
                return self._searched_rows(source, settings)
            except InexactError as reason:
                if settings.needs_duckdb and reason.column not in settings.as_text:
                    return self.snapshot(
                        source, replace(settings, as_text=settings.as_text | {reason.column})
                    )
                if not isinstance(self.source, Workspace):
                    raise SqlmineError(
                        f"{self.source.name} can only be read, and its rows cannot be copied, since {reason}."
                        " Cast it or leave it out in a SELECT."
                    ) from reason
                self._why_in_place = f"{reason}; cast it or leave it out in a SELECT"
                self._copies.close()
                self._repeatable_read.close()
        return take_snapshot(source.source, source.target, settings.excluded)

    def notes(self, snapshot: Snapshot, coded_rows: int = 0) -> list[str]:
        """Where the rows were searched, the scans that took, and how many rows left a server."""
        notes = [f"It was searched in place, since {self._why_in_place}."] if self._why_in_place else []
        if self._why_copied and snapshot.population:
            notes.append(f"All the rows were copied before they were sampled, since {self._why_copied}.")
        if self._may_change and (census := snapshot.all_rows.census) and census.later_totals:
            notes.append(_totals_note(snapshot.all_rows.rows, census.later_totals))
        if not self.source.is_server:
            return notes
        if coded_rows and not self._rows_read:
            return [*notes, f"{coded_rows:,} rows left the server as codes, with their amounts and days."]
        if not self._rows_read:
            return [*notes, f"All {snapshot.rows:,} rows were searched, and none left the server."]
        left = f"{self._rows_read:,} rows left the server"
        told = left if snapshot.population else f"All {left}, and all were searched"
        advice = f" {flag('in_place')} keeps them there, in temporary tables."
        return [
            *notes,
            self.source.meter.report(),
            f"{told}.{advice if isinstance(self.source, Workspace) else ''}",
        ]

    @property
    def copies_rows(self) -> bool:
        """Whether the rows must leave the source's engine to be searched."""
        return self.source.is_row_store or not isinstance(self.source, Workspace)

    def _live_rows(self, source: ExtendedSource, settings: SearchSettings) -> Snapshot:
        """The source's rows where they stand, without the columns that no copy of them needs."""
        live = Snapshot.of(source.source, source.target, settings.excluded).spelling(settings.as_text)
        return without_unread(replace(live, withheld=settings.unused)) if self.copies_rows else live

    def _planned_scans(self, source: ExtendedSource, settings: SearchSettings) -> list[Scan]:
        live = self._live_rows(source, settings)
        if settings.in_place:
            return [Scan(f"Search all the rows in temporary tables of {live.workspace.name}, in many scans.")]
        return planned_scans(
            live, settings.seed, is_sampled=not (settings.exact or depends_on_chance(source))
        )

    def _searched_rows(self, source: ExtendedSource, settings: SearchSettings) -> Snapshot:
        engine = self.source
        live = self._live_rows(source, settings)
        size = max(sample_size(live), settings.exact_up_to)
        fetch = partial(self._fetch, withheld=settings.unused)
        if not settings.exact and self._samples_at_source(source, size):
            if isinstance(engine, RepeatableReads):
                self._repeatable_read.enter_context(engine.repeatable_read())
            self._may_change = not has_snapshot_reads(source)
            tolerance = 0 if isinstance(engine, Workspace) else LIVE_TOLERANCE
            population = with_census(live, tolerance) if self.copies_rows else live.counted()
        elif self.copies_rows:
            population = self._copied(live)
        else:
            population = take_snapshot(source.source, source.target, settings.excluded)
        if population.rows + population.skipped_rows > size:
            if settings.exact:
                return population
            self._observer.progress("Drawing a sample")
            return draw_sample(population, settings.seed, fetch, settings.emphasis(population))
        if isinstance(population.engine, DuckDBWorkspace):
            return population
        return self._copied(live) if self.copies_rows else fetch(population, population.stored_fields)

    def _samples_at_source(self, source: ExtendedSource, size: int) -> bool:
        """Whether the source is scanned again and again. If not, its rows are first copied or fixed."""
        table = source.original
        if not self.copies_rows:
            return not measures_events(source) and is_surely_repeatable(source) and table.has_more_rows(size)
        if self._reads_once or depends_on_chance(source):
            self._why_copied = (
                "they changed between two scans"
                if self._reads_once
                else "a random draw or a LIMIT picks them"
            )
            return False
        if measures_events(source):
            cutoffs = len(source.backtest.cutoffs) if source.backtest else 1
            return table.has_more_rows(SAMPLES_WORTH_COPYING * size // cutoffs)
        # Only a row store's own table tells at once that it is small. Any other is counted anyway.
        is_plain = self.source.is_row_store and table.table is not None and not table.table.is_view
        return not is_plain or table.has_more_rows(size)

    def _copied(self, rows: Snapshot) -> Snapshot:
        copy = self._fetch(rows, rows.stored_fields, rows.withheld).counted()
        # A transaction that stayed open through the search would hold up vacuum, or a standby's replay.
        self._reading.close()
        return copy

    def _fetch(self, rows: Snapshot, fields: Sequence[Field], withheld: frozenset[str]) -> Snapshot:
        if isinstance(rows.engine, DuckDBWorkspace):
            return rows.materialized()
        self._observer.progress("Reading the rows")
        local = EmbeddedDuckDB("the working set", self._observer, self._options)
        self._copies.callback(local.close)
        rows = replace(rows, withheld=withheld)
        table = transfer(rows, fields, local, on_read=self._count)
        return rows.held_in(local, table)

    def _count(self, rows: int) -> None:
        self._rows_read += rows


def _totals_note(first: int, later: Sequence[int]) -> str:
    farthest = max(later, key=lambda total: abs(total - first))
    if farthest == first:
        return "The scans shared no transaction, so they may have seen different rows. Their totals agree."
    return (
        f"The rows changed while they were read: one scan counted {first:,}, and a later one {farthest:,}."
        " The counts may disagree by as much."
    )
