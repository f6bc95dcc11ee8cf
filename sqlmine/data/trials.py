"""Models to learn, and how each did on its test rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.sums import Key, Rows, Target

Item = TypeVar("Item")


@dataclass(frozen=True)
class Job:
    """One model to learn: from which rows and features, and on which rows to test it."""

    fold_split: FoldSplit
    features: tuple[int, ...]

    @property
    def is_tested(self) -> bool:
        """Whether the model has rows to be tested on."""
        return bool(self.fold_split.test_folds)


def with_choosing_jobs(jobs: Sequence[Job], choosing_splits: Sequence[FoldSplit]) -> list[Job]:
    """The jobs, and then one like the first for each split that only helps to choose a size."""
    return [*jobs, *(replace(jobs[0], fold_split=split) for split in choosing_splits)]


def of_tested(items: Sequence[Item], jobs: Sequence[Job]) -> list[Item]:
    """The items whose job has test rows, given one item for each job."""
    return [item for item, job in zip(items, jobs, strict=True) if job.is_tested]


@dataclass(frozen=True)
class FoldSums:
    """The coded rows that reach a node or a rule, in training and in the test."""

    rows: Integers
    """Shape (labels,). The training rows, whatever they weigh."""
    train: Integers
    test: Integers
    """Shape (k,). The target's sums over the training rows and over the test rows."""
    train_cases: Integers
    test_cases: Integers
    """The target's sums as they count as evidence: see `Dataset.capped`."""

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        """The sums of several parts' rows together."""
        return cls(*(np.sum([getattr(part, field.name) for part in parts], axis=0) for field in fields(cls)))

    @classmethod
    def of_counts(cls, rows: Integers) -> Self:
        """The sums of training rows that each count once, without test rows."""
        return cls(rows, rows, rows * 0, rows, rows * 0)


@dataclass(frozen=True)
class Part:
    """A leaf or rule of a classifier."""

    prediction: int
    fold_sums: FoldSums


@dataclass(frozen=True)
class Trial:
    """A tested classifier."""

    parts: Sequence[Part]
    probabilities: Floats
    """Shape (parts, classes)."""
    reliance: Mapping[str, float]
    """How much it rests on each column."""
    lines: int | None = None
    """The number of a scorecard's lines, since its parts are only steps of its points."""

    @property
    def size(self) -> int:
        """The model's size: its leaves or rules, or a scorecard's lines."""
        return len(self.parts) if self.lines is None else self.lines

    def as_constant(self, prediction: int) -> "Trial":
        """The trial of a model that gives the same rows one answer."""
        sums = FoldSums.total([part.fold_sums for part in self.parts])
        rates = sums.train[None] / sums.train.sum()
        return Trial([Part(prediction, sums)], rates, {}, None if self.lines is None else 0)


Classifier = Callable[[Dataset, Sequence[Job]], list[Trial]]
"""Learns and tests a model for each job."""


def fold_sums(dataset: Dataset, part: Key, rows: Rows, is_test: Key, target: Target) -> dict[int, FoldSums]:
    """The sums for each value of the key `part`."""
    capped = dataset.capped(target)
    width = target.width
    is_capped = capped != target
    terms = tuple(target.terms)
    if is_capped:
        terms += tuple(capped.terms)
    if dataset.row_term not in terms:
        terms += (dataset.row_term,)
    cells = dataset.sums([part, is_test], rows, Target(target.label, terms))
    sums = np.zeros((len(part.values), 2, target.labels * len(terms)), np.int64)
    sums[cells.keys[:, 0] - part.values.start, cells.keys[:, 1]] = cells.values
    cases = slice(width, 2 * width) if is_capped else slice(0, width)
    first_row = terms.index(dataset.row_term)
    counted = slice(first_row * target.labels, (first_row + 1) * target.labels)
    # Copies, so that the memory of a pruned node is freed.
    return {
        part_key: FoldSums(train[counted], train[:width], test[:width], train[cases], test[cases])
        for part_key, (train, test) in zip(part.values, map(np.copy, sums), strict=True)
    }


def accuracy(trials: Iterable[Trial]) -> float:
    """The share of all the trials' test rows, by weight, whose class was predicted."""
    parts = [part for trial in trials for part in trial.parts]
    tested = sum(int(part.fold_sums.test.sum()) for part in parts)
    return sum(int(part.fold_sums.test[part.prediction]) for part in parts) / (tested or 1)
