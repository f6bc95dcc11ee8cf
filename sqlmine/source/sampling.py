"""Sampling a large snapshot, by a hash of each row's values, so that row order does not matter."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.engines.dialect import select
from sqlmine.limits import MAX_CLASSES
from sqlmine.source.measurements import is_measurement
from sqlmine.source.snapshot import LABEL, Field, Snapshot
from sqlmine.values import ValueType, spell

MOST_ROWS = 250_000
MOST_CELLS = 8_000_000
FEWEST_ROWS = 25_000
"""The size of a sample, which is smaller for a wide table. On the table of the speed benchmark, 250,000 rows
come within 0.2 points of LightGBM's tree on all rows, and 8,000,000 cells keep 200 columns under 1 GB."""
CERTAIN = 16
"""The weight of a row that is always drawn. A row of weight w is drawn with the chance CERTAIN / w."""
RARE_SHARE = 0.1
"""Each class gets at least this share of what it would have in an even sample, or all its rows."""
MOST_REPEATED = 0.2
STANDARD_ERRORS = 5
"""A sample is drawn again if more of its rows are repeats, or if its size is this far from the expected."""
WEIGHT = Field("weight", ValueType.INTEGER, "draw_weight")
COPIES = Field("copies", ValueType.INTEGER, "copies")

Fetch = Callable[[Snapshot, list[Field]], Snapshot]
"""Brings these fields of some rows into a table of a DuckDB."""


def sample_size(snapshot: Snapshot) -> int:
    return min(MOST_ROWS, max(MOST_CELLS // len(snapshot.stored_fields), FEWEST_ROWS))


def draw_sample(population: Snapshot, seed: int, fetch: Fetch, *, is_amount: bool | None) -> Snapshot:
    """Rare classes are drawn more heavily, and amounts evenly. With `is_amount` None, the values decide."""
    population.source.engine.observer.progress("Drawing a sample")
    fields, dialect = population.stored_fields, population.engine.dialect
    names, rows = ", ".join(one.sql for one in fields), select(population.expressions, population.origin)
    classes = {} if is_amount else _classes(population)
    if is_amount is None and population.target:
        is_amount = is_measurement(population.target, len(classes), population.rows)
    weights = _Weights.of(population, {} if is_amount or len(classes) > MAX_CLASSES else classes)

    def fetched(query: str, *extra: Field) -> Snapshot:
        kept = [*fields, WEIGHT, *extra]
        drawn = replace(population, origin=f"({query}) AS drawn", expressions={f.sql: f.sql for f in kept})
        return fetch(drawn, kept)

    weight = weights.sql(population.expressions[LABEL])
    weighed = select(population.expressions | {WEIGHT.sql: weight}, population.origin)
    sample = fetched(f"{weighed} WHERE {dialect.uniform(_identity(population), seed)} * {weight} < {CERTAIN}")
    if not _is_representative(sample, weights.expected_rows):
        # Equal rows have one hash. So they are counted first, and each gives its share of copies.
        sample.engine.discard(sample.origin)
        weight, uniform = weights.sql(LABEL), dialect.uniform([(f.sql, f.type) for f in fields], seed)
        copies = dialect.floor(f"n * {dialect.double(CERTAIN)} / {weight} + {uniform}")
        different = fetched(
            f"SELECT * FROM (SELECT {names}, {weight} AS {WEIGHT.sql}, {copies} AS copies FROM ("
            f"SELECT {names}, COUNT(*) AS n FROM ({rows}) AS every GROUP BY {names}) AS different"
            ") AS counted WHERE copies > 0",
            COPIES,
        )
        expanded = f"SELECT {names}, {WEIGHT.sql}, unnest(range(copies)) AS copies FROM {different.origin}"
        sample = different.held_in(different.engine, different.engine.materialize(expanded))
    [strata] = sample.engine.row(
        f"SELECT COUNT(DISTINCT {WEIGHT.sql}) FROM {sample.origin} WHERE {LABEL} IS NOT NULL"
    )
    population = replace(population, classes=len(classes))
    return replace(sample.counted(), population=population, draw_weight=WEIGHT if strata > 1 else None)


def _identity(population: Snapshot) -> list[tuple[str, ValueType]]:
    """What is hashed. With the target, rows that are equal by chance would seem to share their class."""
    key, fields, target = population.source.keys.primary, population.fields, population.target
    has_key = key and set(key) <= fields.keys()
    names = key if has_key else [name for name in fields if not target or name != target.name]
    return [(population.columns[name], fields[name].type) for name in names] or [("0", ValueType.INTEGER)]


@dataclass(frozen=True)
class _Weights:
    usual: int
    rare: Mapping[int, Sequence[str]]
    """The other weights, each with the literals of its classes."""
    unlabelled: int
    """The leak audit compares a few rows that have no target with the others."""
    expected_rows: Mapping[int, float]
    """For each weight, the labelled rows that a sample should have."""

    @classmethod
    def of(cls, population: Snapshot, classes: Mapping[str, int]) -> Self:
        size = sample_size(population)
        usual = max(math.ceil(CERTAIN * population.rows / size), CERTAIN)
        least = RARE_SHARE * size / max(len(classes), 2)

        def weight_for(rows: int) -> int:
            """Powers of two keep the SQL short."""
            return CERTAIN << math.floor(math.log2(max(rows / least, 1)))

        rare = defaultdict(list)
        for label, rows in classes.items():
            if rows * CERTAIN / usual < least and weight_for(rows) < usual:
                rare[weight_for(rows)].append(label)
        totals = {weight: sum(classes[label] for label in labels) for weight, labels in rare.items()}
        totals[usual] = population.rows - sum(totals.values())
        expected = {weight: rows * CERTAIN / weight for weight, rows in totals.items()}
        return cls(
            usual, rare, weight_for(population.skipped_rows) if population.skipped_rows else usual, expected
        )

    def sql(self, label: str) -> str:
        arms = [f"WHEN {label} IN ({', '.join(own)}) THEN {weight}" for weight, own in self.rare.items()]
        arms += [f"WHEN {label} IS NULL THEN {self.unlabelled}"] * (self.unlabelled != self.usual)
        return f"CASE {' '.join(arms)} ELSE {self.usual} END" if arms else str(self.usual)


def _classes(population: Snapshot) -> dict[str, int]:
    """By its literal, the rows of each class, up to one class past the limit."""
    if (target := population.target) is None:
        return {}
    dialect = population.engine.dialect
    position = dialect.position(LABEL, target.type) if target.type.is_float else "0"
    found = population.engine.rows(
        f"SELECT {dialect.text(LABEL)}, {position}, n FROM (SELECT {LABEL}, COUNT(*) AS n"
        f" FROM {population.over(target)} GROUP BY {LABEL} LIMIT {MAX_CLASSES + 1}) AS classes"
    )
    return {dialect.literal(spell(target.type, text, at), target.type): rows for text, at, rows in found}


def _is_representative(sample: Snapshot, expected: Mapping[int, float]) -> bool:
    """False if equal rows were drawn together, or passed over together."""
    hashed = f"hash({', '.join(one.sql for one in sample.stored_fields)})"
    found = sample.engine.rows(
        f"SELECT {WEIGHT.sql}, COUNT(*), COUNT(DISTINCT {hashed})"
        f" FROM {sample.origin} WHERE {LABEL} IS NOT NULL GROUP BY {WEIGHT.sql}"
    )
    drawn = dict.fromkeys(expected, (0, 0)) | {weight: counts for weight, *counts in found}
    return all(
        abs(rows - expected[weight]) <= STANDARD_ERRORS * math.sqrt(expected[weight])
        and rows - different <= MOST_REPEATED * rows
        for weight, (rows, different) in drawn.items()
        if weight > CERTAIN
    )
