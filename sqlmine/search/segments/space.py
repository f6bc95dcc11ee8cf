"""What a search for segments runs on: the rows and their grid, the folds that test it, and related rows."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlmine.base.arrays import Floats
from sqlmine.columns.clustering import Clustering
from sqlmine.data.folds import FoldSplit
from sqlmine.data.grid import grid_of
from sqlmine.data.histograms import histogram
from sqlmine.data.plans import outer_plan, row_worth_in
from sqlmine.data.subsets import LevelTests, QueriedSubsets, Subset, SubsetSums, subset_sums
from sqlmine.data.sums import Rows
from sqlmine.data.words.placement import Placements
from sqlmine.model.conditions import Condition
from sqlmine.objectives.contrasts import Contrast
from sqlmine.objectives.objective import Predicted
from sqlmine.search.decoding import conditions_of
from sqlmine.search.design_effect import DesignEffect
from sqlmine.search.segments.beam import BeamSettings
from sqlmine.search.training import Training

ENOUGH_TEST_CASES = 10_000
"""No more splits are searched than it takes to test on so many independent rows."""


class SearchSpace:
    """The training rows, ready to be searched by some columns for some labels of an objective.

    Of more than `most_rows`, a sample is searched. It is larger where a class is rare.
    """

    def __init__(
        self,
        training: Training,
        objective: Predicted[Any],
        *,
        labels: Sequence[int],
        columns: Collection[str],
        placements: Placements,
        settings: BeamSettings,
        most_rows: int,
    ) -> None:
        dataset = training.dataset
        self.training = training
        self.settings = settings
        self.is_forward = training.plan.is_forward
        self.holds_out = training.plan.is_random_hold_out
        """Whether the rows are so many that the search which is tested is the only one."""
        self._objective = objective
        self._placements = placements
        self._target, self.contrasts = objective.contrasts(dataset, labels)
        """For each of the labels, the contrast that looks for high rows."""
        features = [feature for feature, name in enumerate(dataset.names) if name in columns]
        grid = grid_of(dataset, features, histogram(dataset, Rows.ALL), placements)
        searched = dataset.sample(math.ceil(most_rows / row_worth_in(training.roles.profile)), seed=0)
        self.rows = subset_sums(searched, grid, dataset.capped(self._target))
        """The searched rows, as they count as evidence."""

    @cached_property
    def source_rows(self) -> SubsetSums | None:
        """The same rows as they count in the source, if that is otherwise."""
        rows = self.rows
        return (
            None
            if rows.target == self._target
            else QueriedSubsets(rows.dataset, rows.grid, self._target, rows.combinations)
        )

    def whole(self, contrast: Contrast) -> Floats:
        """A contrast's sums over all the searched rows."""
        whole: Floats = self.rows.combining(contrast.combinations).totals([Subset()])[0].astype(float)
        return whole

    @cached_property
    def splits(self) -> Sequence[FoldSplit]:
        """The splits that test the segments."""
        plan = self.training.plan
        splits = outer_plan(plan).splits
        if not (plan.folds and splits) or self.is_forward:
            return splits
        test_rows = self.rows.dataset.rows * len(splits[0].test_folds) / plan.folds.count
        return splits[: 1 + int(ENOUGH_TEST_CASES * self.testing_design_effects.max() / test_rows)]

    @cached_property
    def weight_design_effects(self) -> Floats:
        """By feature, how many of the searched rows are worth one case, allowing only for weights."""
        return self._design_effects(())

    @cached_property
    def learning_design_effects(self) -> Floats:
        """The same while segments are chosen, with the related rows that discount what is learned."""
        learned = [clustering.grouping for clustering in self.training.learned_clusterings]
        return self._design_effects(
            [clustering for clustering in self._clusterings if clustering.grouping in learned]
        )

    @cached_property
    def testing_design_effects(self) -> Floats:
        """The same for their verdicts, which allow for periods too."""
        return self._design_effects(self._clusterings)

    @cached_property
    def group_design_effects(self) -> Floats:
        """The same, if each value of a column that names groups, such as stores, is one case too."""
        return self._design_effects(
            [
                replace(clustering, columns={**clustering.columns, clustering.name: 1})
                for clustering in self._clusterings
            ]
        )

    @cached_property
    def _clusterings(self) -> Sequence[Clustering]:
        return self._objective.clusterings(self.training.dataset, self.training.plan.clusterings)

    def _design_effects(self, clusterings: Sequence[Clustering]) -> Floats:
        dataset = self.training.dataset
        effect = DesignEffect.of(dataset.names, clusterings, self.training.plan.weights_design_effect)
        return effect.by_feature(1 + (effect.cluster_sizes - 1) * self.rows.dataset.rows / dataset.rows)

    def conditions(self, conjunctions: Sequence[LevelTests]) -> Iterator[tuple[Condition, ...]]:
        """Each conjunction over the source's own values."""
        return conditions_of(self.training.dataset, self.rows.grid, self._placements, conjunctions)
