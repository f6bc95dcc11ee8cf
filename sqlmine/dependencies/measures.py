"""How nearly one set of columns determines another column: g3 and μ⁺, summed up in SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmine.engines import Engine
from sqlmine.values import ValueType

Side = tuple[str, ...]


@dataclass(frozen=True)
class Agreement:
    """Of the groups of a left side, on a right side."""

    rows: int
    groups: int
    kept: int
    """The rows that have their group's commonest value."""
    pdep: float
    """The chance that a row and one drawn from its group agree."""

    @property
    def violations(self) -> int:
        return self.rows - self.kept

    @property
    def g3(self) -> float:
        """The least share of the rows to delete so that the dependency holds."""
        return self.violations / self.rows

    def mu_plus(self, alone: "Agreement") -> float:
        """0 for what chance would give, 1 for an exact dependency. `alone` is with no left side."""
        if self.groups >= self.rows or alone.violations == 0:
            return 0.0
        unexplained = (1 - self.pdep) / (1 - alone.pdep) * (self.rows - 1) / (self.rows - self.groups)
        return round(max(0.0, 1 - unexplained), 12)


def agreements(
    engine: Engine, relation: str, rights: Mapping[Side, Sequence[str]], rows: int, measure: str = "COUNT(*)"
) -> dict[tuple[Side, str], Agreement]:
    """For each left side, its agreement on each of its right sides. All are integer columns of `relation`."""
    dialect, sides = engine.dialect, list(rights)
    size = dialect.cast("n", ValueType.DOUBLE)
    with_constant = f"(SELECT *, 0 AS everything FROM {relation}) AS sided"
    queries = []
    for number, side in enumerate(sides):
        keys = ", ".join(side) or "everything"
        queries += [
            f"SELECT {number}, place, SUM(size), COUNT(*), SUM(top), SUM(squares / size) FROM ("
            f"SELECT place, SUM(n) AS size, MAX(n) AS top, SUM({size} * n) AS squares"
            f" FROM ({cells}) AS cells GROUP BY place, {keys}) AS grouped GROUP BY place"
            for cells in dialect.count_each(
                relation if side else with_constant, keys, rights[side], measure, rows
            )
        ]
    return {
        (sides[number], rights[sides[number]][place]): Agreement(
            int(total), groups, int(kept), alike / int(total)
        )
        for number, place, total, groups, kept, alike in engine.rows_of_all(queries)
    }
