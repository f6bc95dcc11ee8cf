"""Models to learn, and how each did on its test rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.arrays import Integers
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.folds import FoldSplit
from sqlmine.dataset.sums import Key, Rows, Target


@dataclass(frozen=True)
class Job:
    """One model to learn: from which rows and features, and on which rows to test it."""

    fold_split: FoldSplit
    features: tuple[int, ...]


@dataclass(frozen=True)
class Tally:
    """The rows that reach a node or a rule."""

    rows: Integers
    """Shape (labels,). The training rows, whatever they weigh."""
    train: Integers
    test: Integers
    """Shape (k,). The target's sums over the training rows and over the test rows."""


@dataclass(frozen=True)
class Trial:
    """A tested classifier: for each leaf or rule, the class predicted and the rows that reach it."""

    parts: Sequence[tuple[int, Tally]]


Classifier = Callable[[Dataset, Sequence[Job]], list[Trial]]
"""Learns and tests a model for each job."""


def tallies(dataset: Dataset, part: Key, rows: Rows, is_test: Key, target: Target) -> dict[int, Tally]:
    """A tally for each value of the key `part`."""
    found = dataset.sums([part, is_test], rows, target.with_row_counts())
    sums = np.zeros((len(part.values), 2, target.width + target.labels), np.int64)
    sums[found.keys[:, 0] - part.values.start, found.keys[:, 1]] = found.values
    k = target.width
    return {
        at: Tally(train[k:], train[:k], test[:k]) for at, (train, test) in zip(part.values, sums, strict=True)
    }


def accuracy(trials: Iterable[Trial]) -> float:
    parts = [part for trial in trials for part in trial.parts]
    tested = sum(int(tally.test.sum()) for _, tally in parts)
    return sum(int(tally.test[prediction]) for prediction, tally in parts) / (tested or 1)
