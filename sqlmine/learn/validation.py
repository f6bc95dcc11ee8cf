"""What it takes to test a learner on rows that it did not see."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sqlmine.table.coded import CodedTable
from sqlmine.table.folds import Folds
from sqlmine.table.frontier import Share, Tally


@dataclass(frozen=True)
class Plan:
    method: str
    folds: Folds
    shares: Sequence[Share]


@dataclass(frozen=True)
class Job:
    """One model to learn: from which rows and features, and on which rows to test it."""

    share: Share
    features: tuple[int, ...]


@dataclass(frozen=True)
class Trial:
    """A tested model: for each of its leaves or rules, the class predicted and the rows that reached it."""

    parts: Sequence[tuple[int, Tally]]


Classifier = Callable[[CodedTable, Sequence[Job]], list[Trial]]


def accuracy(trials: Iterable[Trial]) -> float:
    parts = [part for trial in trials for part in trial.parts]
    tested = sum(int(tally.held_units.sum()) for _, tally in parts)
    return sum(int(tally.held_units[prediction]) for prediction, tally in parts) / (tested or 1)
