"""The one query that sums a source's own rows by the part of a model that each falls in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.columns.summaries import read_value, value_sql
from sqlmine.data.sums import Key
from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import LABEL, Field, Snapshot

DIGITS = 12
"""The further digits of a sum of doubles depend on the order of the rows."""
MOST_CELLS = 2**31 - 1
"""The largest LIMIT that every engine takes."""
ROWS = "rows"
WEIGHT = "weight"
"""The terms that every tally has."""


@dataclass(frozen=True)
class LabelledRows:
    """Rows with a target, and perhaps with weights. All the SQL is over `relation`."""

    engine: Reader
    relation: str
    target: Field
    weight: str | None = None
    """A double for each row; None if each counts once."""

    @classmethod
    def of(cls, snapshot: Snapshot, weight: Field | None = None) -> Self:
        """The rows of a snapshot that have a target, as they stand in its `origin`."""
        assert snapshot.target is not None
        target = replace(snapshot.target, sql=snapshot.expressions[LABEL])
        relation = f"{snapshot.origin} WHERE {target.sql} IS NOT NULL"
        return cls(snapshot.engine, relation, target, snapshot.number_sql(weight) if weight else None)

    def weighted(self, number: str) -> str:
        """The SQL of a number times the row's weight."""
        return f"{self.weight} * ({number})" if self.weight else number


class Tallied(Protocol):
    """What a tally asks of an `Objective`."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that rows are expected to have."""

    def label(self, rows: LabelledRows) -> Field:
        """What parts the rows, within each part of the model. It is NULL for a row without a target."""

    def known_label(self, text: str) -> str:
        """The spelling that a label has among `labels`, if it is one of them."""

    def terms(self, rows: LabelledRows) -> Mapping[str, str]:
        """By name, the SQL of the numbers that are summed."""


class TallyCell(NamedTuple):
    """The sums of the rows that share a part and a label."""

    part: Any
    label: str
    sums: Mapping[str, float]


@dataclass(frozen=True)
class Tally:
    """Sums by a model's part and by the target's label."""

    parts: int
    expected_labels: tuple[str, ...]
    cells: Sequence[TallyCell]
    skipped_rows: int
    """The rows without a target."""

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The expected labels, and then any others that the rows have."""
        others = {cell.label for cell in self.cells} - set(self.expected_labels)
        return (*self.expected_labels, *sorted(others))

    @property
    def expected_rows(self) -> int:
        """The number of rows that have an expected label."""
        expected = set(self.expected_labels)
        return sum(int(cell.sums[ROWS]) for cell in self.cells if cell.label in expected)

    def __getitem__(self, term: str) -> Floats:
        """The sums of a term, in the shape (parts, labels)."""
        places = {label: place for place, label in enumerate(self.labels)}
        sums = np.zeros((self.parts, len(places)))
        for cell in self.cells:
            sums[cell.part, places[cell.label]] += cell.sums[term]
        return sums

    def by_part(self, term: str) -> Floats:
        """The sums of a term over all labels, in the shape (parts,)."""
        sums: Floats = self[term].sum(axis=1)
        return sums


def tally(
    rows: LabelledRows, part: Key, objective: Tallied, further_terms: Mapping[str, str] | None = None
) -> Tally:
    """Count and weigh the rows of each part and label, and sum the objective's terms and any further ones."""
    label = objective.label(rows)
    terms = {**objective.terms(rows), **(further_terms or {})}
    if rows.weight:
        terms[WEIGHT] = rows.weight
    columns = {f"term_{place}": sql for place, sql in enumerate(terms.values())}
    sums = "".join(f", COALESCE(SUM({name}), 0) AS {name}" for name in columns)
    steps = Steps()
    placed = steps.add(
        "placed", *select_lines({"part": part.sql, LABEL: label.sql, **columns}, rows.relation)
    )
    summed = steps.add(
        "summed",
        f"SELECT part, {LABEL}, COUNT(*) AS n{sums}",
        f"FROM {placed}",
        f"GROUP BY part, {LABEL}",
        # A target with far too many values is refused later, and must not all be fetched.
        f"LIMIT {min(2 * MAX_CLASSES * len(part.values), MOST_CELLS)}",
    )
    spelt = ", ".join(["part", value_sql(rows.engine.dialect, LABEL, label.type), "n", *columns])
    query = steps.query(f"SELECT {spelt}", f"FROM {summed}")
    cells = []
    skipped_rows = 0
    for place, text, position, count, *totals in rows.engine.rows(query):
        if text is None:
            skipped_rows += count
            continue
        name = objective.known_label(read_value(label.type, text, position).text)
        named_totals = dict(zip(terms, map(float, totals), strict=True))
        cells.append(TallyCell(place, name, {ROWS: count, WEIGHT: count, **named_totals}))
    return Tally(len(part.values), objective.labels, cells, skipped_rows)


def tally_snapshot(
    snapshot: Snapshot,
    part: Key,
    objective: Tallied,
    further_terms: Mapping[str, str] | None = None,
    rows: LabelledRows | None = None,
) -> Tally:
    """Tally a snapshot's rows, or those `rows` made from them, and make sure that they have not changed."""
    counted = tally(rows or LabelledRows.of(snapshot), part, objective, further_terms)
    snapshot.require_unchanged(counted.expected_rows)
    return counted


def rounded(number: float) -> float:
    """A sum without the digits that depend on the order of the rows, and never -0."""
    return float(f"{number:.{DIGITS}g}") + 0.0


def rough(number: float) -> float:
    """A figure that rests on a variance, without the many digits that depend on the order of the rows."""
    return float(f"{number:.{DIGITS // 2}g}") + 0.0
