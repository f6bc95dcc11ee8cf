"""How nearly some keys determine another: g3 and μ⁺, reduced from their sums inside the engine."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmine.base.values import ValueType
from sqlmine.data.encodings import MISSING
from sqlmine.data.sums import Sums
from sqlmine.engines.steps import Steps


@dataclass(frozen=True)
class Agreement:
    """How far the rows that agree on a left side also agree on a right side."""

    rows: int
    groups: int
    modal_rows: int
    """The rows that have their group's commonest value."""
    pdep: float
    """The chance that a row and one drawn from its group agree."""
    broken_rows: int
    """The rows that lack their group's usual value. A tie has none, and a NULL on the left is no group."""

    @property
    def violations(self) -> int:
        """How many rows differ from their group's commonest value."""
        return self.rows - self.modal_rows

    @property
    def g3(self) -> float:
        """The least share of the rows to delete so that the dependency holds."""
        return self.violations / self.rows

    @property
    def tests(self) -> int:
        """The rows that repeat a left side. The first of each group agrees whatever it holds."""
        return self.rows - self.groups

    @property
    def error(self) -> float:
        """The share of the `tests` that fail. Unlike g3, it does not flatter a near key on the left."""
        return self.violations / self.tests if self.tests else 1.0

    def evidence_bits(self, alone: "Agreement") -> float:
        """How unlikely it is by chance that so many tests pass. See `mu_plus` for `alone`."""
        return (self.tests - self.violations) * -math.log2(alone.pdep)

    def mu_plus(self, alone: "Agreement") -> float:
        """The strength of the dependency: 0 for what chance would give, and 1 if it is exact.

        `alone` is the agreement on the same right side with an empty left side.
        """
        if self.groups >= self.rows or alone.violations == 0:
            return 0.0
        unexplained = (1 - self.pdep) / (1 - alone.pdep) * (self.rows - 1) / self.tests
        return round(max(0.0, 1 - unexplained), 12)


def agreements(sums: Sequence[Sums]) -> list[list[Agreement]]:
    """For each of the sums, the agreement of its keys `by` on every one of its keys `each`.

    Their targets must have no label. They are reduced together, in as few statements as the engine allows.
    """
    if not sums:
        return []
    engine = sums[0].engine
    queries = [query for left, counts in enumerate(sums) for query in _agreement_queries(left, counts)]
    by_sides = {
        (left, right): Agreement(int(rows), groups, int(modal), alike / int(rows), int(broken))
        for left, right, rows, groups, modal, alike, broken in engine.rows_of_all(queries)
    }
    return [[by_sides[left, right] for right in range(len(counts.each))] for left, counts in enumerate(sums)]


def _agreement_queries(left: int, counts: Sums) -> Iterator[str]:
    """Queries with a row for each of the keys `each`: `left`, its place, and the sums of its agreement."""
    size = counts.engine.dialect.cast("n0", ValueType.DOUBLE)
    # Of the commonest values, this finds the greatest code and the least, which differ just in a tie.
    width = max(len(key.values) for key in counts.each)
    place = f"{counts.engine.dialect.cast('n0', ValueType.INTEGER)} * {width}"
    spread = f"MAX({place} + code) + MAX({place} - code) - 2 * MAX({place})"
    keys = list(counts.key_columns)
    is_unlisted = " OR ".join([*(f"{key} = {MISSING}" for key in keys[: len(counts.by)]), "1 = 0"])
    broken = f"CASE WHEN {is_unlisted} THEN 0 WHEN spread > 0 THEN size ELSE size - modal END"
    shared = Steps()
    for lines in counts.selects(shared):
        steps = shared.copy()
        cells = steps.add("cells", *lines)
        groups = steps.add(
            "groups",
            f"SELECT place, {', '.join(keys)}, SUM(n0) AS size, MAX(n0) AS modal,",
            f"  SUM({size} * n0) AS squares, {spread} AS spread",
            f"FROM {cells}",
            f"GROUP BY place, {', '.join(keys)}",
        )
        yield steps.query(
            f"SELECT {left}, place, SUM(size), COUNT(*), SUM(modal), SUM(squares / size), SUM({broken})",
            f"FROM {groups}",
            "WHERE size > 0 GROUP BY place",
        )
