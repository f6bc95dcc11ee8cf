"""The rows of growing trees, each at the node it has reached. Every method is one round of queries.

Many trees grow at once, such as those of a cross-validation: a row then appears once for each tree,
marked as `held` where that tree is only tested on it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.table.coded import MOST_NODES, CodedTable
from sqlmine.table.counts import Counts, Integers, count_by, count_part
from sqlmine.table.routes import Route, child_sql, routes_table

COPIED_SHARE = 0.2
"""Once only this share of the rows still moves, copying them is cheaper than reading past the rest."""


@dataclass(frozen=True)
class Share:
    """The folds that one tree learns from and is tested on. The default is to learn from all rows."""

    learn: tuple[int, ...] = ()
    test: tuple[int, ...] = ()


@dataclass(frozen=True)
class Tally:
    """A node's rows by class."""

    rows: Integers
    units: Integers
    """Their weight."""
    held_units: Integers
    """The weight of the rows that it is tested on."""

    @classmethod
    def from_counts(cls, found: Integers, nodes: int, classes: int) -> list["Tally"]:
        """From rows (node, 1 if held, class, rows, units)."""
        node, held, label, rows, units = found.T
        counted = np.zeros((2, 2, nodes, classes), np.int64)
        counted[0, held, node, label], counted[1, held, node, label] = rows, units
        return list(map(cls, counted[0, 0], counted[1, 0], counted[1, 1]))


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
    """Nodes are numbered level by level, and the root of each tree has the number of its share."""

    def __init__(self, table: CodedTable, shares: Sequence[Share]) -> None:
        self.table = table
        self._engine, self._dialect = table.engine, table.engine.dialect
        self._level = range(len(shares))
        self._held = "held" if any(share.test for share in shares) else None
        self._level_rows: dict[int, int] = {}
        self._stored_rows = table.rows
        if list(shares) == [Share()]:
            self._members = table.name
            if self._dialect.updates_cheaply:
                self._engine.execute(f"UPDATE {table.name} SET node = 0 WHERE node > 0")
            return
        every_fold = tuple(range(table.folds.count)) if table.folds else (0,)
        plan = [
            (root, fold, held)
            for root, share in enumerate(shares)
            for held, folds in enumerate((share.learn or every_fold, share.test))
            for fold in folds
        ]
        plan_sql = self._dialect.inline_table("plan", ["root", "part", "held"], plan)
        self._members = self._copy(
            f"{table.name} JOIN {plan_sql} ON part = {'fold' if table.folds else 0}", "root"
        )

    def tally(self) -> dict[int, Tally]:
        """The tallies of the nodes of the current level."""
        keys = f"node, class{', held' if self._held else ''}"
        query = (
            f"SELECT node - {self._level.start}, {self._held or 0}, class, COUNT(*), {self.table.measure}"
            f" FROM {self._members} WHERE node >= {self._level.start} GROUP BY {keys}"
        )
        found = self._engine.integers([query], 5)
        rows = np.bincount(found[:, 0], found[:, 3], len(self._level)).astype(int).tolist()
        self._level_rows = dict(zip(self._level, rows, strict=True))
        self._stored_rows = max(self._stored_rows, sum(rows))
        return dict(
            zip(self._level, Tally.from_counts(found, len(rows), len(self.table.classes)), strict=True)
        )

    def count(self, nodes: Sequence[int], features: Sequence[int]) -> dict[int, Counts]:
        if self._members == self.table.name and list(nodes) == [0]:
            return {0: count_part(self.table, ())}
        rows = sum(self._level_rows[node] for node in nodes)
        return count_by(self.table, f"({self._learning(nodes)}) AS learning", "node", nodes, features, rows)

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
        features = sorted({band.feature for band in bands.values()})
        fine = f"CASE feature {' '.join(f'WHEN {one} THEN {self.table.finest(one)}' for one in features)} END"
        running = "OVER (PARTITION BY node ORDER BY fine)"
        query = f"""
            SELECT node, fine FROM (
                SELECT node, fine, ROW_NUMBER() OVER (PARTITION BY node ORDER BY total DESC, fine) AS place
                FROM (
                    SELECT node, fine, at_least, at_most,
                        SUM(score * {weight}) {running} AS total, SUM({weight}) {running} AS below
                    FROM (
                        SELECT *, {fine} AS fine FROM {self._members}
                        JOIN {limits} ON node = at_node AND class = of_class{self._not_held}
                    ) AS placed WHERE fine BETWEEN low AND high
                ) AS summed WHERE below BETWEEN at_least AND at_most
            ) AS ranked WHERE place = 1"""
        return {int(node): int(code) for node, code in self._engine.rows(query)}

    def advance(self, routes: Mapping[int, Route]) -> dict[int, range]:
        """Move rows down their node's route, and give each node's children. Other rows leave the frontier."""
        children, first = {}, self._level.stop
        for node, route in routes.items():
            children[node] = range(first, first := first + route.branches)
        self._level = range(self._level.stop, first)

        splits = routes_table(self.table, routes, children)
        child = child_sql(self.table, routes.values())
        moving_rows = sum(self._level_rows[node] for node in routes)
        if self._dialect.updates_cheaply and moving_rows > COPIED_SHARE * self._stored_rows:
            self._engine.execute(
                f"UPDATE {self._members} SET node = {child} FROM {splits} WHERE node = parent"
            )
        else:
            moved = self._copy(f"{self._members} JOIN {splits} ON node = parent", child)
            self.close()
            self._members, self._stored_rows = moved, 0
        return children

    def close(self) -> None:
        if self._members != self.table.name:
            self._engine.discard(self._members)

    def _copy(self, relation: str, node: str) -> str:
        # The node comes first, since an engine that stores rows reaches early columns sooner.
        held = [f"{self._dialect.narrow('held', 1)} AS held"] if self._held else []
        items = [f"{self._dialect.narrow(node, MOST_NODES)} AS node", *held, *self.table.columns]
        return self._engine.materialize(f"SELECT {', '.join(items)} FROM {relation}")

    @property
    def _not_held(self) -> str:
        return " AND held = 0" if self._held else ""

    def _learning(self, nodes: Sequence[int]) -> str:
        listed = f"node BETWEEN {min(nodes)} AND {max(nodes)} AND node IN ({', '.join(map(str, nodes))})"
        return f"SELECT * FROM {self._members} WHERE {listed}{self._not_held}"
