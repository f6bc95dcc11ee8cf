"""Naive Bayes on the features' levels, as a classifier for the wrapper."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.levels import Levels, discretize
from sqlmine.data.trials import FoldSums, Job, Part, Trial

POINTS_PER_BIT = 4096
"""Log-likelihoods are rounded to whole points, so that ties between classes are exact."""
SMOOTHING_ROWS = 1.0
"""Added to each class, and spread over a feature's levels."""


def bayes_trials(dataset: Dataset, jobs: Sequence[Job], class_weights: ClassWeights) -> list[Trial]:
    """Train and test naive Bayes for each job. Jobs on the same rows share their queries."""
    by_split: dict[FoldSplit, list[Job]] = defaultdict(list)
    for job in jobs:
        by_split[job.fold_split].append(job)
    trials: dict[Job, Trial] = {}
    for split_jobs in by_split.values():
        trials |= zip(split_jobs, _split_trials(dataset, split_jobs, class_weights), strict=True)
    return [trials[job] for job in jobs]


def _split_trials(dataset: Dataset, jobs: Sequence[Job], class_weights: ClassWeights) -> Iterator[Trial]:
    levels = discretize(dataset, jobs[0].fold_split.train)
    class_rows = np.sum(list(levels[0].sums.values()), axis=0) * dataset.unit
    prior = _points(class_rows * class_weights(class_rows) + SMOOTHING_ROWS)
    used = sorted({feature for job in jobs for feature in job.features})
    likelihoods = {feature: _log_likelihoods(levels[feature], class_rows) for feature in used}

    keys = [levels[feature].key for feature in used]
    rows = jobs[0].fold_split.test
    test = dataset.sums(keys, rows)
    cases = dataset.sums(keys, rows, dataset.capped(dataset.class_target)) if dataset.cluster_weight else test
    test_levels = dict(zip(used, test.keys.T, strict=True))
    untrained = np.zeros_like(prior)
    for job in jobs:
        evidence = (likelihoods[feature][test_levels[feature]] for feature in job.features)
        predicted = sum(evidence, np.tile(prior, (len(test.keys), 1))).argmax(axis=1)
        confusion = np.zeros((len(prior), 2, len(prior)), np.int64)
        np.add.at(confusion, predicted, np.stack([test.values, cases.values], axis=1))
        parts = [
            Part(label, FoldSums(untrained, untrained, actual, untrained, capped))
            for label, (actual, capped) in enumerate(confusion)
        ]
        yield Trial(parts, np.eye(len(prior)), {dataset.names[feature]: 1 for feature in job.features})


def _log_likelihoods(levels: Levels, class_rows: Floats) -> Integers:
    """The points of each level for each class. A level that training did not see says nothing."""
    points = np.zeros((len(levels.key.values), len(class_rows)), np.int64)
    for level, weights in levels.sums.items():
        smoothed = weights * levels.dataset.unit + SMOOTHING_ROWS / len(levels.sums)
        points[level] = _points(smoothed / (class_rows + SMOOTHING_ROWS))
    return points


def _points(chances: Floats) -> Integers:
    points: Integers = np.round(POINTS_PER_BIT * np.log2(chances / chances.min())).astype(np.int64)
    return points
