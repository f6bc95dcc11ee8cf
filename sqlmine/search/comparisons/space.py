"""What the search of a comparison runs on: its rows, their cases, and the way back to conditions."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.columns.roles import ColumnRoles
from sqlmine.counting.comparisons import PartedRows
from sqlmine.counting.intervals import CaseColumns
from sqlmine.data.compared import ComparedRows, GriddedRows
from sqlmine.data.grid import Grid, RangeGrid, grid_of
from sqlmine.data.histograms import histogram
from sqlmine.data.subsets import LevelTests
from sqlmine.data.sums import Rows
from sqlmine.data.words.placement import target_free_placements
from sqlmine.model.cases import Conjunction
from sqlmine.model.conditions import Condition
from sqlmine.objectives.change.objective import Comparison
from sqlmine.search.comparisons.cases import settled_cases
from sqlmine.search.decoding import conditions_of, scales_of
from sqlmine.search.summaries import summarise_columns
from sqlmine.search.training import Training
from sqlmine.source.sampling import MOST_ROWS
from sqlmine.wording.conditions import Wording


class ComparisonSpace:
    """The coded rows of a comparison. Of a search in place on a server, only a bounded sample is fetched."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.dataset = dataset = training.dataset
        self.objective = cast(Comparison, training.objective)
        self.rows = ComparedRows.fetched(
            dataset.sample(MOST_ROWS, seed=0) if dataset.engine.is_server else dataset
        )
        self.cases = list(settled_cases(self.rows, self.objective.cases(training.roles)))
        self.all_rows = PartedRows(dataset.snapshot.all_rows, self.objective)
        self._placements = target_free_placements(dataset)
        self.scales = scales_of(self._placements)

    @property
    def case_columns(self) -> list[CaseColumns]:
        """The cases that can be counted in all rows. Some that were found in a sample exist only there."""
        is_whole = self.dataset.snapshot.population is None
        return [
            CaseColumns([cases.proposed.grouping], cases.recurs)
            for cases in self.cases
            if is_whole or cases.proposed.grouping.reads == (cases.proposed.grouping.field,)
        ]

    def require_stated_cases(self) -> None:
        """Refuse a column of cases that has too few values to show how they vary."""
        if self.objective.group_by is None:
            return
        cases = self.cases[0]
        fewest = min(
            len(np.unique(cases.group[self.rows.side == side])) for side in range(len(self.objective.sides))
        )
        if fewest < 2:
            raise SqlmineError(
                Message(
                    "{option.group_by} {name}: a period or arm has only one value of it, which cannot show"
                    " how such cases vary.",
                    name=cases.proposed.grouping.name,
                )
            )

    def features(self, roles: ColumnRoles) -> list[int]:
        """The features whose columns are used."""
        return [feature for feature, name in enumerate(self.dataset.names) if roles.columns[name].used]

    def gridded(self, rows: ComparedRows, features: Iterable[int]) -> GriddedRows:
        """Some of the rows, on the grid of some features."""
        return GriddedRows.of(self.dataset, {feature: self._grid[feature] for feature in features}, rows)

    def paths(self, conjunctions: Sequence[LevelTests]) -> list[Conjunction]:
        """Each conjunction over the source's own values."""
        if not conjunctions:
            return []
        paths = conditions_of(self.dataset, self._grid, self._placements, conjunctions)
        return [
            tuple(self._as_value(condition, tests) for condition in path)
            for path, tests in zip(paths, conjunctions, strict=True)
        ]

    def _as_value(self, condition: Condition, tests: LevelTests) -> Condition:
        """A range that holds one whole number, as a test for that number."""
        for feature, levels in tests:
            grid = self._grid[feature]
            is_tested = grid.encoding.field.name == condition.column
            if is_tested and isinstance(grid, RangeGrid) and (value := grid.single_value(levels)):
                return Condition(condition.column, condition.type, matches_null=False, among=(value,))
        return condition

    def wording(self, paths: Iterable[Conjunction]) -> Wording:
        """What puts some paths into words."""
        tested = {condition.column for path in paths for condition in path}
        summaries = summarise_columns(self.dataset, self._placements, tested)
        columns = self.training.roles.columns.values()
        return Wording.of(columns, summaries, self.scales, is_sample=self.dataset.snapshot.expansion > 1)

    @cached_property
    def _grid(self) -> Grid:
        dataset = self.dataset
        return grid_of(dataset, range(len(dataset.features)), histogram(dataset, Rows.ALL), self._placements)
