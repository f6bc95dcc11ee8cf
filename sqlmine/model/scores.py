"""How well a model did on labelled rows."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Confusion:
    classes: tuple[str, ...]
    cells: tuple[tuple[float, ...], ...]
    """Rows by their weights: `cells[actual][predicted]`."""

    @property
    def total(self) -> float:
        return sum(map(sum, self.cells))

    @property
    def accuracy(self) -> float:
        return sum(row[label] for label, row in enumerate(self.cells)) / self.total

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return max(map(sum, self.cells)) / self.total

    @property
    def rarest(self) -> int:
        """Of the classes that occur."""
        sizes = {label: sum(row) for label, row in enumerate(self.cells) if any(row)}
        return min(reversed(sizes), key=sizes.__getitem__)

    def recall(self, label: int) -> float | None:
        actual = sum(self.cells[label])
        return self.cells[label][label] / actual if actual else None

    def precision(self, label: int) -> float | None:
        predicted = sum(row[label] for row in self.cells)
        return self.cells[label][label] / predicted if predicted else None


class Verdict(StrEnum):
    PREDICTS = "predicts"
    RANKS = "only ranks risk"
    GUESSES = "no better than guessing"


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Validation:
    """Scores on rows that the model did not see. Intervals are at 95%."""

    method: str
    confusion: Confusion
    mean_leaves: float
    group_by: str | None
    accuracy_interval: tuple[float, float]
    auc: Estimate
    top_tenth_lift: float
    """For the rarest class."""
    verdict: Verdict
    accuracy_by_row: float | None = None
    """What folds that ignored `group_by` would have reported."""

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        return self.confusion.majority
