"""Models to learn, and how each did on its test rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.folds import FoldSplit
from sqlmine.dataset.sums import Key, Rows, Target

Item = TypeVar("Item")


@dataclass(frozen=True)
class Job:
    """One model to learn: from which rows and features, and on which rows to test it."""

    fold_split: FoldSplit
    features: tuple[int, ...]

    @property
    def is_tested(self) -> bool:
        return bool(self.fold_split.test_folds)


def of_tested(items: Sequence[Item], jobs: Sequence[Job]) -> list[Item]:
    """Of one item for each job, those whose job has test rows."""
    return [item for item, job in zip(items, jobs, strict=True) if job.is_tested]


@dataclass(frozen=True)
class Tally:
    """The rows that reach a node or a rule."""

    rows: Integers
    """Shape (labels,). The training rows, whatever they weigh."""
    train: Integers
    test: Integers
    """Shape (k,). The target's sums over the training rows and over the test rows."""
    train_cases: Integers
    test_cases: Integers
    """The same as evidence: see `Dataset.capped`."""

    @classmethod
    def of_counts(cls, rows: Integers) -> Self:
        """Of training rows that each count once."""
        return cls(rows, rows, rows * 0, rows, rows * 0)


@dataclass(frozen=True)
class Part:
    """A leaf or rule of a classifier."""

    prediction: int
    tally: Tally


@dataclass(frozen=True)
class Trial:
    """A tested classifier."""

    parts: Sequence[Part]
    probabilities: Floats
    """Shape (parts, classes)."""
    reliance: Mapping[str, float]
    """How much it rests on each column."""
    lines: int | None = None
    """Of a scorecard, whose parts are only steps of its points."""

    @property
    def size(self) -> int:
        return len(self.parts) if self.lines is None else self.lines


Classifier = Callable[[Dataset, Sequence[Job]], list[Trial]]
"""Learns and tests a model for each job."""


def tallies(dataset: Dataset, part: Key, rows: Rows, is_test: Key, target: Target) -> dict[int, Tally]:
    """A tally for each value of the key `part`."""
    capped, k = dataset.capped(target), target.width
    terms = (*target.terms, *(capped.terms if capped != target else ()))
    terms += () if dataset.row_term in terms else (dataset.row_term,)
    found = dataset.sums([part, is_test], rows, Target(target.label, terms))
    sums = np.zeros((len(part.values), 2, target.labels * len(terms)), np.int64)
    sums[found.keys[:, 0] - part.values.start, found.keys[:, 1]] = found.values
    cases, first_row = slice(k, 2 * k) if capped != target else slice(0, k), terms.index(dataset.row_term)
    counted = slice(first_row * target.labels, (first_row + 1) * target.labels)
    # Copies, so that the memory of a pruned node is freed.
    return {
        at: Tally(train[counted], train[:k], test[:k], train[cases], test[cases])
        for at, (train, test) in zip(part.values, map(np.copy, sums), strict=True)
    }


def accuracy(trials: Iterable[Trial]) -> float:
    parts = [part for trial in trials for part in trial.parts]
    tested = sum(int(part.tally.test.sum()) for part in parts)
    return sum(int(part.tally.test[part.prediction]) for part in parts) / (tested or 1)
