"""The rows of growing trees, each marked with the node that it has reached.

Many trees grow at once, such as those of a cross-validation. A row then appears once for each tree, and
`is_test` where it only tests that tree.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmine.base.arrays import Integers
from sqlmine.base.values import ValueType
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.routes import Route
from sqlmine.data.sums import CONSTANT, Key, Rows, Target
from sqlmine.engines.steps import Steps, select_lines

MOST_NODES = 2**31 - 1
WINDOW_ROWS = 5
"""A sharp cut in a sample is nearly always within this many of its rows of the best among all rows."""
COPIED_SHARE = 0.2
"""Once only this share of the rows still moves, copying them is cheaper than reading past the rest."""


@dataclass(frozen=True)
class CutRange:
    """The fine codes from `low` to `high` of a binned feature, among which a node's exact cut is sought."""

    feature: int
    low: int
    high: int
    scores: Integers
    """Shape (k,). Its dot product with a row's sums is the gain from putting that row below the cut."""
    least: int
    most: int
    """Bounds on the weight between `low` and the cut, which keep both branches large enough."""
    labels: Sequence[int]
    """The labels that have rows in the range, which are few of many classes."""


class ExactCut(NamedTuple):
    """The fine code at which a node's rows are best cut."""

    code: int
    window: tuple[int, int]
    """In a sample, the fine codes WINDOW_ROWS rows below and above."""


class Frontier:
    """The rows of growing trees, each at its node, which move down a level at a time.

    Nodes are numbered level by level. The root of each tree has the number of its fold split.
    """

    def __init__(self, dataset: Dataset, fold_splits: Sequence[FoldSplit], target: Target) -> None:
        self._dataset = dataset
        self._target = target
        self._engine = dataset.engine
        self._dialect = dataset.engine.dialect
        self._has_tests = any(split.test_folds for split in fold_splits)
        self._table = dataset.table
        self._stored_rows = 0
        self.level = range(len(fold_splits))
        """The nodes that the rows are at."""
        if list(fold_splits) == [FoldSplit.ALL]:
            if self._dialect.updates_cheaply:  # an earlier tree may have moved the rows in place
                self._engine.execute(f"UPDATE {dataset.table} SET node = 0 WHERE node > 0")
            return
        every_fold = range(dataset.folds.count if dataset.folds else 1)
        uses = []
        for root, split in enumerate(fold_splits):
            uses += [(root, fold, 0) for fold in split.train_folds or every_fold]
            uses += [(root, fold, 1) for fold in split.test_folds]
        plan = self._dialect.inline_table("plan", ["root", "part", "is_test"], uses)
        fold = "fold" if dataset.folds else 0
        self._table = self._copy(f"{dataset.table} JOIN {plan} ON part = {fold}", "root")

    @property
    def is_whole_dataset(self) -> bool:
        """Whether there is one node, which has every row."""
        return self._table == self._dataset.table and self.level == range(1)

    @property
    def is_test(self) -> Key:
        """The key that is 1 for a row that only tests its tree, and 0 for one that trains it."""
        return Key("is_test", range(2)) if self._has_tests else CONSTANT

    def level_rows(self) -> tuple[Key, Rows]:
        """The key for a row's node, and all the rows of the current level."""
        return Key("node", self.level), Rows(f"node >= {self.level.start}", self._table)

    def training_rows(self, nodes: Sequence[int], count: int) -> tuple[Key, Rows]:
        """The key for a row's node, and the training rows of some nodes, which are `count` in all."""
        first, last = min(nodes), max(nodes)
        listed = f"node BETWEEN {first} AND {last} AND node IN ({', '.join(map(str, nodes))})"
        rows = Rows(f"{listed} AND {self.is_test.sql} = 0", self._table, count)
        return Key("node", range(first, last + 1)), rows

    def exact_cuts(self, ranges: Mapping[int, CutRange]) -> dict[int, ExactCut]:
        """For each node, the fine code in its range at which the running total of the scores peaks."""
        if not ranges:
            return {}
        target = self._target
        terms = range(len(target.terms))
        limits = [(node, span.feature, span.low, span.high) for node, span in ranges.items()]
        bounds = self._dialect.inline_table("bounds", ["at_node", "feature", "low", "high"], limits)
        features = sorted({span.feature for span in ranges.values()})
        arms = " ".join(f"WHEN {feature} THEN {self._dataset.fine_code_sql(feature)}" for feature in features)
        fine = Key(f"CASE feature {arms} END", range(max(span.high for span in ranges.values()) + 1))
        within = f"{self.is_test.sql} = 0 AND {fine.sql} BETWEEN low AND high"
        rows = Rows(within, f"{self._table} JOIN {bounds} ON node = at_node")
        sums = self._dataset.sums([Key("node", self.level), fine], rows, target)

        scores = self._dialect.inline_table(
            "scores",
            ["of_node", "of_label", "at_least", "at_most", *(f"s{term}" for term in terms)],
            [
                (node, label, span.least, span.most, *span.scores[label :: target.labels].tolist())
                for node, span in ranges.items()
                for label in span.labels
            ],
        )
        label = "label" if "label" in sums.key_columns else "0"
        score = " + ".join(f"s{term} * n{term}" for term in terms)
        running = "OVER (PARTITION BY k0 ORDER BY k1)"
        frame = f"ROWS BETWEEN {WINDOW_ROWS} PRECEDING AND {WINDOW_ROWS} FOLLOWING"
        near = f"OVER (PARTITION BY k0 ORDER BY k1 {frame})"
        is_sample = self._dataset.snapshot.population is not None
        steps = Steps()
        [lines] = sums.selects(steps)
        cells = steps.add("cells", *lines)
        columns = {
            "node": "k0",
            "code": "k1",
            "at_least": "at_least",
            "at_most": "at_most",
            "total": f"SUM({score}) {running}",
            "below": f"SUM(n0) {running}",
            "low": f"MIN(k1) {near}" if is_sample else "k1",
            "high": f"MAX(k1) {near}" if is_sample else "k1",
        }
        scored_cells = f"{cells} JOIN {scores} ON k0 = of_node AND {label} = of_label"
        cuts = steps.add("cuts", *select_lines(columns, scored_cells))
        ranked = steps.add(
            "ranked_cuts",
            "SELECT node, code, low, high,",
            "  ROW_NUMBER() OVER (PARTITION BY node ORDER BY total DESC, code, low, high) AS place",
            f"FROM {cuts}",
            "WHERE below BETWEEN at_least AND at_most",
        )
        query = steps.query(f"SELECT node, code, low, high FROM {ranked} WHERE place = 1")
        return {
            int(node): ExactCut(int(code), (int(low), int(high)))
            for node, code, low, high in self._engine.rows(query)
        }

    def advance(self, routes: Mapping[int, Route], moving_rows: int) -> dict[int, range]:
        """Move rows down their node's route, and give each node's children. Other rows leave the frontier."""
        children = {}
        first = self.level.stop
        for node, route in routes.items():
            children[node] = range(first, first + route.branches)
            first += route.branches
        self.level = range(self.level.stop, first)

        splits, child = self._routing_sql(routes, children)
        self._stored_rows = max(self._stored_rows, moving_rows)
        if self._dialect.updates_cheaply and moving_rows > COPIED_SHARE * self._stored_rows:
            self._engine.execute(f"UPDATE {self._table} SET node = {child} FROM {splits} WHERE node = parent")
        else:
            moved = self._copy(f"{self._table} JOIN {splits} ON node = parent", child)
            self.close()
            self._table = moved
            self._stored_rows = moving_rows
        return children

    def close(self) -> None:
        """Drop the frontier's copy of the rows, if it made one."""
        if self._table != self._dataset.table:
            self._engine.discard(self._table)

    def _routing_sql(self, routes: Mapping[int, Route], children: Mapping[int, range]) -> tuple[str, str]:
        """A table with a row for each route, and the next node of a coded row that is joined to it.

        The branches of a route's unordered codes are the digits of one string, `lookup`.
        """
        dataset = self._dataset
        dialect = self._dialect
        digits = len(str(max(route.branches for route in routes.values()) - 1))

        def lookup(route: Route) -> str:
            codes = range(dataset.features[route.feature].last_unordered + 1)
            return "".join(str(route.branch(code)).zfill(digits) for code in codes)

        def branch(feature: int) -> str:
            start = f"{dialect.narrow(f'f{feature}', 2**16)} * {digits} + 1"
            return (
                f"CASE WHEN f{feature} <= {dataset.features[feature].last_unordered}"
                f" THEN {dialect.cast(f'SUBSTR(lookup, {start}, {digits})', ValueType.INTEGER)}"
                f" WHEN {dataset.fine_code_sql(feature)} <= cut THEN 0 ELSE if_other END"
            )

        table = dialect.inline_table(
            "route",
            ["parent", "first_child", "feature", "cut", "if_other", "lookup"],
            [
                (node, children[node].start, route.feature, route.cut, route.otherwise, lookup(route))
                for node, route in routes.items()
            ],
        )
        features = sorted({route.feature for route in routes.values()})
        arms = " ".join(f"WHEN {feature} THEN {branch(feature)}" for feature in features)
        return table, f"first_child + CASE feature {arms} END"

    def _copy(self, relation: str, node: str) -> str:
        """Copy the columns that a tree needs into a new work table. `node` is SQL for each row's node."""
        # The node comes first, since an engine that stores rows reaches early columns sooner.
        columns = [f"{self._dialect.narrow(node, MOST_NODES)} AS node"]
        if self._has_tests:
            columns.append(f"{self._dialect.narrow('is_test', 1)} AS is_test")
        targets = [*self._dataset.weight_columns, *self._target.columns]
        columns += dict.fromkeys([*targets, *self._dataset.feature_columns])
        return self._engine.materialize(f"SELECT {', '.join(columns)} FROM {relation}")
