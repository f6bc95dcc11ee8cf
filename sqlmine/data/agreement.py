"""How nearly some keys determine another: g3 and μ⁺, reduced from their sums inside the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmine.base.values import ValueType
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

    @property
    def violations(self) -> int:
        """How many rows differ from their group's commonest value."""
        return self.rows - self.modal_rows

    @property
    def g3(self) -> float:
        """The least share of the rows to delete so that the dependency holds."""
        return self.violations / self.rows

    def mu_plus(self, alone: "Agreement") -> float:
        """The strength of the dependency: 0 for what chance would give, and 1 if it is exact.

        `alone` is the agreement on the same right side with an empty left side.
        """
        if self.groups >= self.rows or alone.violations == 0:
            return 0.0
        unexplained = (1 - self.pdep) / (1 - alone.pdep) * (self.rows - 1) / (self.rows - self.groups)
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
        (left, right): Agreement(int(rows), groups, int(modal), alike / int(rows))
        for left, right, rows, groups, modal, alike in engine.rows_of_all(queries)
    }
    return [[by_sides[left, right] for right in range(len(counts.each))] for left, counts in enumerate(sums)]


def _agreement_queries(left: int, counts: Sums) -> Iterator[str]:
    """Queries with a row for each of the keys `each`: `left`, its place, and the sums of its agreement."""
    size = counts.engine.dialect.cast("n0", ValueType.DOUBLE)
    shared = Steps()
    for lines in counts.selects(shared):
        steps = shared.copy()
        cells = steps.add("cells", *lines)
        groups = steps.add(
            "groups",
            f"SELECT place, SUM(n0) AS size, MAX(n0) AS modal, SUM({size} * n0) AS squares",
            f"FROM {cells}",
            f"GROUP BY place, {', '.join(counts.key_columns)}",
        )
        yield steps.query(
            f"SELECT {left}, place, SUM(size), COUNT(*), SUM(modal), SUM(squares / size)",
            f"FROM {groups}",
            "WHERE size > 0 GROUP BY place",
        )
