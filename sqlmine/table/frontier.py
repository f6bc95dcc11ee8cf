"""The rows of growing trees, each at the node it has reached. Every method is one round of queries.

Many trees grow at once, such as those of a cross-validation: a row then appears once for each tree,
marked as `held` where that tree is only tested on it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import MISSING
from sqlmine.table.counts import Counts, Integers, count_by

NO_CUT = -1


@dataclass(frozen=True)
class Share:
    """The folds that one tree learns from and is tested on. The default is to learn from all rows."""

    learn: tuple[int, ...] = ()
    test: tuple[int, ...] = ()


@dataclass(frozen=True)
class Route:
    """Which branch each code of a feature takes."""

    feature: int
    missing: int
    otherwise: int
    cut: int = NO_CUT
    """Finest codes up to this one take branch 0."""
    listed: Mapping[int, int] = field(default_factory=dict)
    """Codes whose branch is stated one by one."""


@dataclass(frozen=True)
class Tally:
    """A node's rows by class."""

    rows: Integers
    units: Integers
    """Their weight."""
    held_units: Integers
    """The weight of the rows that it is tested on."""


@dataclass(frozen=True)
class Band:
    """The fine codes around a cut between bins, among which the best cut is sought."""

    feature: int
    low: int
    high: int
    scores: Sequence[int]
    """By class, how much better a row fits below the cut than above it."""
    least: int
    most: int
    """Bounds on the band's weight below the cut, which keep both branches large enough."""


class Frontier:
    def __init__(self, table: CodedTable, shares: Sequence[Share]) -> None:
        """The root of each tree has the number of its share."""
        self.table = table
        self._engine, self._dialect = table.engine, table.engine.dialect
        self._work_table: str | None = None
        self._holds_rows = any(share.test for share in shares)
        columns = ", ".join(table.columns)
        if list(shares) == [Share()]:
            self._members = f"(SELECT {columns}, 0 AS node, 0 AS held FROM {table.name})"
            return
        every_fold = tuple(range(table.folds.count)) if table.folds else (0,)
        plan = [
            (root, fold, held)
            for root, share in enumerate(shares)
            for held, folds in enumerate((share.learn or every_fold, share.test))
            for fold in folds
        ]
        plan_sql = self._dialect.inline_table("plan", ["node", "part", "held"], plan)
        match = "fold = part" if table.folds else "part = 0"
        self._members = f"(SELECT {columns}, node, held FROM {table.name} JOIN {plan_sql} ON {match})"

    def tally(self, nodes: int) -> list[Tally]:
        """The tallies of nodes 0 to `nodes` - 1."""
        node, held, label, rows, units = self._engine.integers(
            [
                f"SELECT node, held, class, COUNT(*), {self.table.measure}"
                f" FROM {self._members} AS members GROUP BY node, held, class"
            ],
            5,
        ).T
        counted = np.zeros((2, 2, nodes, len(self.table.classes)), np.int64)
        counted[0, held, node, label], counted[1, held, node, label] = rows, units
        return [Tally(*parts) for parts in zip(counted[0, 0], counted[1, 0], counted[1, 1], strict=True)]

    def count(self, nodes: Sequence[int], rows: int) -> dict[int, Counts]:
        """The counts of the given nodes, which hold `rows` rows in all."""
        return count_by(self.table, f"({self._learning(nodes)}) AS counted", "node", nodes, rows)

    def sharpen(self, bands: Mapping[int, Band]) -> dict[int, int]:
        """For each node, the fine code in its band up to which the rows' scores add up highest."""
        if not bands:
            return {}
        limits = self._dialect.inline_table(
            "band",
            ["at_node", "of_class", "feature", "low", "high", "score", "at_least", "at_most"],
            [
                (node, label, band.feature, band.low, band.high, score, band.least, band.most)
                for node, band in bands.items()
                for label, score in enumerate(band.scores)
            ],
        )
        weight = "weight" if self.table.weights else "1"
        fine = self._finest({band.feature for band in bands.values()})
        running = "OVER (PARTITION BY node ORDER BY fine)"
        query = f"""
            SELECT node, fine FROM (
                SELECT node, fine, ROW_NUMBER() OVER (PARTITION BY node ORDER BY total DESC, fine) AS place
                FROM (
                    SELECT node, fine, at_least, at_most,
                        SUM(score * {weight}) {running} AS total, SUM({weight}) {running} AS below
                    FROM (
                        SELECT *, {fine} AS fine FROM ({self._learning(list(bands))}) AS learning
                        JOIN {limits} ON node = at_node AND class = of_class
                    ) AS placed WHERE fine BETWEEN low AND high
                ) AS summed WHERE below BETWEEN at_least AND at_most
            ) AS ranked WHERE place = 1"""
        return {int(node): int(code) for node, code in self._engine.rows(query)}

    def advance(self, routes: Mapping[int, tuple[Route, int]]) -> None:
        """Move rows to their children, given each split node's route and the number of its first child.

        The rows of every other node leave the frontier.
        """
        dialect = self._dialect
        splits = dialect.inline_table(
            "split",
            ["parent", "first_child", "feature", "cut", "if_missing", "if_other"],
            [
                (node, first, way.feature, way.cut, way.missing, way.otherwise)
                for node, (way, first) in routes.items()
            ],
        )
        code = self._finest({way.feature for way, _ in routes.values()})
        joined = f"{self._members} AS members JOIN {splits} ON node = parent"
        relation = f"(SELECT *, {code} AS code FROM {joined}) AS coded"
        branch = f"CASE WHEN code = {MISSING} THEN if_missing WHEN code <= cut THEN 0 ELSE if_other END"
        if listed := [(node, *pair) for node, (way, _) in routes.items() for pair in way.listed.items()]:
            exceptions = dialect.inline_table("listed", ["at_node", "of_code", "branch"], listed)
            relation += f" LEFT JOIN {exceptions} ON node = at_node AND code = of_code"
            branch = f"COALESCE(branch, {branch})"
        held = dialect.narrow("held", 1)
        child = dialect.narrow(f"first_child + {branch}", 2**31 - 1)
        moved = self._engine.materialize(
            f"SELECT {', '.join(self.table.columns)}, {child} AS node, {held} AS held FROM {relation}"
        )
        self.close()
        self._members = self._work_table = moved

    def close(self) -> None:
        if self._work_table:
            self._engine.discard(self._work_table)
            self._work_table = None

    def _learning(self, nodes: Sequence[int]) -> str:
        held = " AND held = 0" if self._holds_rows else ""
        return f"SELECT * FROM {self._members} AS members WHERE node IN ({', '.join(map(str, nodes))}){held}"

    def _finest(self, features: set[int]) -> str:
        arms = (f"WHEN {feature} THEN {self.table.finest(feature)}" for feature in sorted(features))
        return f"CASE feature {' '.join(arms)} END"
