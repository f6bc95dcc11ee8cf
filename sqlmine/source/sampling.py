"""Sampling a large snapshot, by a hash of each row's values, so that row order does not matter."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

from sqlmine.base.limits import MAX_AMOUNT_DIGITS, MAX_CLASSES
from sqlmine.base.significance import SAMPLE_SIZE_STANDARD_ERRORS
from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import select
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import LABEL, Field, Snapshot

MOST_ROWS = 250_000
MOST_CELLS = 8_000_000
FEWEST_ROWS = 25_000
"""The size of a sample, which is smaller for a wide table. On the table of the speed benchmark, 250,000 rows
come within 0.2 points of LightGBM's tree on all rows, and 8,000,000 cells keep 200 columns under 1 GB."""
CERTAIN = 16
"""The weight of a row that is always drawn. A row of weight w is drawn with the chance CERTAIN / w."""
RARE_SHARE = 0.1
"""Each class gets at least this share of what it would have in an even sample, or all its rows."""
FAR_DOUBLINGS = 5
"""A row is far from the mean if its distance is about this many doublings above the median distance."""
LEAST_DOUBLING = -1100
"""No double is as small as 2 to this power."""
MOST_REPEATED = 0.2
"""A sample is drawn again if more of its rows are repeats."""
WEIGHT = Field("weight", ValueType.INTEGER, "draw_weight")
COPIES = Field("copies", ValueType.INTEGER, "copies")

Fetch = Callable[[Snapshot, list[Field]], Snapshot]
"""Brings these fields of some rows into a table of a DuckDB."""
MetricParts = Callable[[Snapshot], tuple[str, str]]
"""Over a snapshot's `origin`, the doubles that a row adds to a numerator and to a denominator."""


@dataclass(frozen=True)
class Emphasis:
    """The rows of which a sample gets more than their share, and its size."""

    rare_classes: bool = True
    far_from: MetricParts | None = None
    """The ratio, such as a mean, whose far rows are favoured."""
    far_rows: float = math.inf
    """How many of those are wanted. They get no more than a rare class does."""
    size: float = 1.0
    """The sample's size, as a share of the usual one."""


def sample_size(snapshot: Snapshot) -> int:
    """The rows that a sample of the snapshot should have: fewer, the more columns it has."""
    return min(MOST_ROWS, max(MOST_CELLS // len(snapshot.stored_fields), FEWEST_ROWS))


def draw_sample(population: Snapshot, seed: int, fetch: Fetch, emphasis: Emphasis) -> Snapshot:
    """Draw a sample of the population, and `fetch` it into a DuckDB."""
    fields = population.stored_fields
    dialect = population.engine.dialect
    names = ", ".join(field.sql for field in fields)
    has_classes = emphasis.rare_classes and len(population.class_rows) <= MAX_CLASSES
    weights = _DrawWeights.of(population, population.class_rows if has_classes else {}, emphasis.size)
    if emphasis.far_from:
        far_rows = min(emphasis.far_rows, RARE_SHARE * sample_size(population) / 2)
        weights = weights.favouring_far_rows(population, emphasis.far_from, far_rows)

    def fetched(query: str, *extra: Field) -> Snapshot:
        kept = [*fields, WEIGHT, *extra]
        expressions = {field.sql: field.sql for field in kept}
        drawn = replace(population, origin=f"({query}) AS drawn", expressions=expressions)
        return fetch(drawn, kept)

    weight = weights.sql(population)
    weighed = select(population.expressions | {WEIGHT.sql: weight}, population.origin)
    sample = fetched(f"{weighed} WHERE {dialect.uniform(population.identity, seed)} * {weight} < {CERTAIN}")
    if not _is_representative(sample, weights.expected_rows):
        # Equal rows have one hash. So they are counted first, and each gives its share of copies.
        sample.workspace.discard(sample.origin)
        different = fetched(_drawn_with_copies(population, weights, seed), COPIES)
        expanded = f"SELECT {names}, {WEIGHT.sql}, unnest(range(copies)) AS copies FROM {different.origin}"
        sample = different.held_in(different.engine, different.workspace.materialize(expanded))
    [strata] = sample.engine.row(
        f"SELECT COUNT(DISTINCT {WEIGHT.sql}) FROM {sample.origin} WHERE {LABEL} IS NOT NULL"
    )
    return replace(
        sample.counted(),
        population=population,
        draw_weight=WEIGHT if strata > 1 else None,
        favours_far_rows=strata > 1 and weights.far is not None,
    )


def _weight_for(rows: int, least: float) -> int:
    """The weight at which at least `least` of so many rows are drawn, or all of them.

    It is a power of two, which keeps the SQL short.
    """
    return CERTAIN << math.floor(math.log2(max(rows / least, 1)))


@dataclass(frozen=True)
class _FarRows:
    """The rows that add most to a ratio of two sums, or take most from it. A mean is such a ratio."""

    measure: MetricParts
    ratio: float
    distances: Mapping[int, float]
    """For each weight, the distance from which a row has it."""

    def distance_sql(self, rows: Snapshot) -> str:
        numerator, denominator = self.measure(rows)
        return f"ABS({numerator} - {rows.engine.dialect.double(self.ratio)} * {denominator})"


@dataclass(frozen=True)
class _DrawWeights:
    """The weight with which each row is drawn, by its class and its distance from the mean."""

    usual: int
    rare: Mapping[int, Sequence[str]]
    """The other weights, each with the literals of its classes."""
    unlabelled: int
    """The leak audit compares a few rows that have no target with the others."""
    expected_rows: Mapping[int, float]
    """For each weight, the labelled rows that a sample should have."""
    far: _FarRows | None = None

    @classmethod
    def of(cls, population: Snapshot, classes: Mapping[str, int], share: float) -> Self:
        size = share * sample_size(population)
        usual = max(math.ceil(CERTAIN * population.rows / size), CERTAIN)
        least = RARE_SHARE * size / max(len(classes), 2)
        rare = defaultdict(list)
        for label, rows in classes.items():
            if rows * CERTAIN / usual < least and _weight_for(rows, least) < usual:
                rare[_weight_for(rows, least)].append(label)
        totals = {weight: sum(classes[label] for label in labels) for weight, labels in rare.items()}
        totals[usual] = population.rows - sum(totals.values())
        expected = {weight: rows * CERTAIN / weight for weight, rows in totals.items()}
        unlabelled = _weight_for(population.skipped_rows, least) if population.skipped_rows else usual
        return cls(usual, rare, unlabelled, expected)

    def favouring_far_rows(self, population: Snapshot, measure: MetricParts, least: float) -> Self:
        """Add weights at which, from any far distance on, at least `least` rows are drawn, or all."""
        engine = population.engine
        double = engine.dialect.double
        numerator, denominator = measure(population)
        # An amount that cannot be summed is refused later, by name.
        tests = [f"ABS({part}) < {double(10.0**MAX_AMOUNT_DIGITS)}" for part in (numerator, denominator)]
        usable = (
            f"{population.origin} WHERE {population.expressions[LABEL]} IS NOT NULL AND {' AND '.join(tests)}"
        )
        total, size = engine.row(f"SELECT SUM({numerator}), SUM({denominator}) FROM {usable}")
        if not size:
            return self
        # The further digits of a sum depend on the order of the rows.
        far = _FarRows(measure, float(f"{total / size:.10g}"), {})
        doubling_sql = engine.dialect.floor(f"LN(distance) / {double(math.log(2))} + {-LEAST_DOUBLING}")
        doubling_or_zero = f"CASE WHEN distance > 0 THEN {doubling_sql} ELSE 0 END"
        measures = {"distance": far.distance_sql(population), "w": self.sql(population)}
        steps = Steps()
        measured = steps.add("measured", *select_lines(measures, usable))
        placed = steps.add("placed", *select_lines({"doubling": doubling_or_zero, "w": "w"}, measured))
        cells = engine.rows(steps.query(f"SELECT doubling, w, COUNT(*) FROM {placed} GROUP BY doubling, w"))
        weights = _far_weights([(doubling, rows) for doubling, _, rows in cells], least, self.usual)
        if not weights:
            return self
        expected: dict[int, float] = defaultdict(float)
        for doubling, class_weight, rows in cells:
            weight = min(int(class_weight), weights.get(doubling, self.usual))
            expected[weight] += rows * CERTAIN / weight
        distances = {weight: 2.0 ** (doubling + LEAST_DOUBLING) for doubling, weight in weights.items()}
        return replace(self, expected_rows=expected, far=replace(far, distances=distances))

    def sql(self, rows: Snapshot) -> str:
        """The SQL of a row's weight, over the `origin` of the rows. It takes the least that applies."""
        label = rows.expressions[LABEL]
        double = rows.engine.dialect.double
        tests = [(weight, f"{label} IN ({', '.join(labels)})") for weight, labels in self.rare.items()]
        if far := self.far:
            tests += [
                (weight, f"{far.distance_sql(rows)} >= {double(distance)}")
                for weight, distance in far.distances.items()
            ]
        arms = [f"WHEN {test} THEN {weight}" for weight, test in sorted(tests)]
        if self.unlabelled != self.usual or self.far:
            arms.insert(0, f"WHEN {label} IS NULL THEN {self.unlabelled}")
        return f"CASE {' '.join(arms)} ELSE {self.usual} END" if arms else str(self.usual)


def _drawn_with_copies(population: Snapshot, weights: _DrawWeights, seed: int) -> str:
    """A query for the different rows that are drawn, each with its weight and its number of `copies`."""
    fields = population.stored_fields
    dialect = population.engine.dialect
    names = ", ".join(field.sql for field in fields)
    steps = Steps()
    every = steps.add("every_row", *select_lines(population.expressions, population.origin))
    different = steps.add(
        "different_rows", f"SELECT {names}, COUNT(*) AS n", f"FROM {every}", f"GROUP BY {names}"
    )
    weight = weights.sql(population.held_in(population.engine, different))
    copied = [field for field in fields if field.name not in population.withheld]
    uniform = dialect.uniform([(field.sql, field.type) for field in copied], seed)
    copies = dialect.floor(f"n * {dialect.double(CERTAIN)} / {weight} + {uniform}")
    counted = steps.add(
        "with_copies",
        f"SELECT {names},",
        f"  {weight} AS {WEIGHT.sql},",
        f"  {copies} AS copies",
        f"FROM {different}",
    )
    return steps.query(f"SELECT * FROM {counted} WHERE copies > 0")


def _far_weights(cells: Sequence[tuple[int, int]], least: float, usual: int) -> dict[int, int]:
    """The weight of each far doubling of the distance that needs one below the usual, farthest first.

    Each of the `cells` is a doubling and a count of its rows.
    """
    rows_at: Counter[int] = Counter()
    for doubling, rows in cells:
        rows_at[doubling] += rows
    descending = sorted(rows_at, reverse=True)
    rows_from = dict(zip(descending, accumulate(rows_at[doubling] for doubling in descending), strict=True))
    median = next(doubling for doubling, rows in rows_from.items() if 2 * rows >= rows_at.total())
    return {
        doubling: _weight_for(rows, least)
        for doubling, rows in rows_from.items()
        if doubling >= median + FAR_DOUBLINGS and _weight_for(rows, least) < usual
    }


def _is_representative(sample: Snapshot, expected: Mapping[int, float]) -> bool:
    """Whether the sample is as chance would have it: no equal rows were drawn or passed over together."""
    hashed = f"hash({', '.join(field.sql for field in sample.stored_fields)})"
    counts_by_weight = sample.engine.rows(
        f"SELECT {WEIGHT.sql}, COUNT(*), COUNT(DISTINCT {hashed})"
        f" FROM {sample.origin} WHERE {LABEL} IS NOT NULL GROUP BY {WEIGHT.sql}"
    )
    drawn = dict.fromkeys(expected, (0, 0)) | {weight: counts for weight, *counts in counts_by_weight}
    return all(
        abs(rows - expected[weight]) <= SAMPLE_SIZE_STANDARD_ERRORS * math.sqrt(expected[weight])
        and rows - different <= MOST_REPEATED * rows
        for weight, (rows, different) in drawn.items()
        if weight > CERTAIN and weight in expected
    )
