"""A metric's sums on each side of a comparison, in some segments and in the rest, from all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.limits import MAX_AMOUNT_DIGITS
from sqlmine.base.significance import MISSING_CHANGE_LEVEL
from sqlmine.base.stats import is_significant
from sqlmine.columns.amounts import require_usable
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, Tally, rounded, tally_snapshot
from sqlmine.engines.dialect import clipped
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.model.cases import Conjunction, list_case
from sqlmine.model.conditions import conjunction
from sqlmine.objectives.change.metrics import Aggregate
from sqlmine.objectives.change.objective import Comparison
from sqlmine.source.snapshot import LABEL, Field, Snapshot

NOTICED_MISSING = 0.01
MOST_TRIALS = 1e15


@dataclass(frozen=True)
class PartedRows:
    """All the rows of a comparison. Each is in the first segment whose path it meets, or in a last part."""

    snapshot: Snapshot
    objective: Comparison
    paths: Sequence[Conjunction] = ()

    @property
    def part(self) -> Key:
        """A row's part, over the snapshot's `origin`."""
        snapshot = self.snapshot
        sql = list_case([*self.paths, ()], map(str, count()), snapshot.engine.dialect, snapshot.typed_columns)
        return Key(sql, range(len(self.paths) + 1))

    def step(self, steps: Steps, fields: Sequence[Field]) -> str:
        """Add a step with each row's `side`, `part`, numerator `n` and denominator `d`, and with some fields.

        The side counts from 0, and is NULL for a row that is on none.
        """
        snapshot, objective = self.snapshot, self.objective
        assert snapshot.target is not None
        side = snapshot.engine.dialect.index_in(
            snapshot.expressions[LABEL], objective.sides, snapshot.target.type
        )
        numerator, denominator = objective.metric.parts_sql(snapshot)
        columns = {"side": f"{side} - 1", "part": self.part.sql, "n": numerator, "d": denominator}
        columns |= {field.sql: snapshot.expressions[field.sql] for field in fields}
        return steps.add("parted", *select_lines(columns, snapshot.origin))


@dataclass(frozen=True)
class SideTotals:
    """The sums of `PartedRows`. Each has the shape (parts, sides)."""

    parted: PartedRows
    tally: Tally

    @classmethod
    def of(cls, parted: PartedRows, quantity: Field | None = None) -> Self:
        """Count them, with any column of a `quantity`."""
        snapshot, metric = parted.snapshot, parted.objective.metric
        dialect = snapshot.engine.dialect

        # An amount that is too large is refused below, and must not overflow first.
        limits = [dialect.double(sign * 10.0 ** (MAX_AMOUNT_DIGITS + 1)) for sign in (-1, 1)]
        n, d = (
            sql if aggregate.is_count else f"({clipped(sql, *limits)})"
            for aggregate, sql in zip(metric.aggregates, metric.parts_sql(snapshot), strict=True)
        )
        are_whole = f"CASE WHEN {n} = {dialect.floor(n)} AND {d} = {dialect.floor(d)} THEN 1 ELSE 0 END"
        may_count = f"{n} BETWEEN 0 AND {d} AND {d} < {dialect.double(MOST_TRIALS)}"
        terms = {
            "numerators": n,
            "denominators": d,
            "magnitudes": f"ABS({d if metric.denominator else n})",
            "nn": f"{n} * {n}",
            "nd": f"{n} * {d}",
            "dd": f"{d} * {d}",
            "present": replace(metric.numerator, is_count=True).over(snapshot),
            "counts": f"CASE WHEN {may_count} THEN {are_whole} ELSE 0 END" if metric.denominator else "0",
        }
        for part, path in enumerate(parted.paths):
            meets = conjunction(path, dialect, snapshot.typed_columns)
            terms[f"meets {part}"] = f"CASE WHEN {meets} THEN 1 ELSE 0 END"
        if quantity:
            terms["quantities"] = Aggregate(is_count=False, argument=quantity.name).over(snapshot)
        totals = cls(parted, tally_snapshot(snapshot, parted.part, parted.objective, terms))
        require_usable(metric.text, *totals.numerators.ravel(), *totals.denominators.ravel())
        return totals

    @property
    def is_ratio(self) -> bool:
        """Whether the metric has a denominator."""
        return self.parted.objective.metric.denominator is not None

    @property
    def rows(self) -> Floats:
        """The numbers of rows."""
        return self.tally[ROWS]

    @property
    def numerators(self) -> Floats:
        """The sums of the numerator."""
        return self.tally["numerators"]

    @property
    def denominators(self) -> Floats:
        """The sums of the denominator, or for a sum the rows."""
        return self.tally["denominators"]

    @property
    def is_share(self) -> bool:
        """Whether the metric is a share of successes: each row has so many of so many trials."""
        return self.is_ratio and bool(self.tally["counts"].sum() == self.rows.sum())

    def overlaps(self, part: int) -> bool:
        """Whether earlier parts have some of the rows that meet a segment's path."""
        return bool(self.tally[f"meets {part}"][:part].any())

    def whole(self, term: str) -> Floats:
        """The sums of a term on each side, over all parts."""
        sums: Floats = self.tally[term].sum(axis=0)
        return sums

    @property
    def metrics(self) -> list[float]:
        """The metric of all the rows on each side. No denominator may be zero."""
        return list(map(rounded, self.metric(self.whole("numerators"), self.whole("denominators"))))

    def metric(self, numerators: Floats, denominators: Floats) -> Floats:
        """The metric for some sums. NaN where its denominator is zero."""
        return self.parted.objective.metric.of_sums(numerators, denominators)

    def missing_rows(self, sides: Sequence[int]) -> Floats | None:
        """The rows in which the amount is NULL on two sides, if one lacks more than the other."""
        rows = self.whole(ROWS)[list(sides)]
        missing: Floats = rows - self.whole("present")[list(sides)]
        pooled = missing.sum() / rows.sum()
        gap = abs(float(np.diff(missing / rows)[0]))
        if gap < NOTICED_MISSING:
            return None
        chi_square = gap**2 / (pooled * (1 - pooled) * (1 / rows).sum())
        return missing if is_significant(chi_square, 1, MISSING_CHANGE_LEVEL) else None
