"""How well a model did on labelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlmine.model.storage import Storage, StoredRows
from sqlmine.model.tables import INTEGER, NUMBER, TEXT, Record, Table

CONFUSION = Table("sqlmine_confusion", ordinal=INTEGER, actual=TEXT, predicted=TEXT, weight=NUMBER)


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix: how often each class was taken for each."""

    classes: tuple[str, ...]
    cells: tuple[tuple[float, ...], ...]
    """Rows by their weights: `cells[actual][predicted]`."""

    @property
    def total(self) -> float:
        """The weight of all the rows."""
        return sum(map(sum, self.cells))

    @property
    def accuracy(self) -> float:
        """The share of the rows whose class was predicted."""
        return sum(row[label] for label, row in enumerate(self.cells)) / self.total

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return max(map(sum, self.cells)) / self.total

    @property
    def rarest(self) -> int:
        """The rarest of the classes that occur."""
        sizes = {label: sum(row) for label, row in enumerate(self.cells) if any(row)}
        return min(reversed(sizes), key=sizes.__getitem__)

    def recall(self, label: int) -> float | None:
        """The share of a class that was found, or None if it has no rows."""
        actual = sum(self.cells[label])
        return self.cells[label][label] / actual if actual else None

    def precision(self, label: int) -> float | None:
        """The share of a class's predictions that were right, or None if there were none."""
        predicted = sum(row[label] for row in self.cells)
        return self.cells[label][label] / predicted if predicted else None


class Verdict(StrEnum):
    """What the tests on unseen rows show a model to be good for."""

    PREDICTS = "predicts"
    RANKS = "only ranks risk"
    GUESSES = "no better than guessing"


class Bounds(NamedTuple):
    """The ends of an interval."""

    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A score, and the ends of its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class _Tested:
    """Scores on rows that the model did not see. Intervals are at 95%."""

    method: str
    mean_leaves: float
    group_by: str | None
    auc: Estimate
    """The area under the ROC curve. For an amount, that of its upper half against its lower."""
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class AmountValidation(_Tested):
    """How well a model predicted an amount on unseen rows."""

    fit: Estimate
    """R², with its interval."""
    mae: float
    baseline_mae: float
    """The mean absolute error, and that of always answering the training rows' mean."""
    coverage: float
    """The share of the rows that lie from `low` to `high`."""

    @property
    def r2(self) -> float:
        """The share of the variance that the model explains."""
        return self.fit.value

    def __str__(self) -> str:
        return f"{self.verdict}, R² {self.r2:.2f}"


@dataclass(frozen=True, kw_only=True)
class Validation(_Tested):
    """How well a model predicted classes on unseen rows."""

    confusion: Confusion
    accuracy_interval: Bounds
    top_tenth_lift: float
    """The lift of the rarest class, in the tenth of the rows with the highest risk of it."""
    accuracy_by_row: float | None = None
    """What folds that ignored `group_by` would have reported."""

    @property
    def accuracy(self) -> float:
        """The share of the unseen rows whose class was predicted."""
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return self.confusion.majority

    def __str__(self) -> str:
        return f"{self.verdict}, accuracy {self.accuracy:.1%}"


def _confusion_records(validation: object, _: object) -> Iterator[Record]:
    if isinstance(validation, Validation):
        classes = validation.confusion.classes
        for ordinal, (actual, row) in enumerate(zip(classes, validation.confusion.cells, strict=True), 1):
            for predicted, weight in zip(classes, row, strict=True):
                if weight or predicted == actual:
                    yield CONFUSION.record(ordinal=ordinal, actual=actual, predicted=predicted, weight=weight)


def _read_validation(stored_rows: StoredRows) -> Validation | AmountValidation | None:
    head = stored_rows.head
    if head["validation"] is None:
        return None
    auc = head.build(Estimate, "validation.auc")
    if head["r2"] is not None:
        return head.build(AmountValidation, "validation", auc=auc, fit=head.build(Estimate, "validation.fit"))
    weights = {(row["actual"], row["predicted"]): row["weight"] for row in stored_rows.rows(CONFUSION)}
    classes = tuple(dict.fromkeys(actual for actual, _ in weights))
    cells = tuple(tuple(weights.get((actual, predicted), 0.0) for predicted in classes) for actual in classes)
    interval = head.build(Bounds, "validation.accuracy_interval")
    confusion = Confusion(classes, cells)
    return head.build(Validation, "validation", confusion=confusion, accuracy_interval=interval, auc=auc)


VALIDATION = Storage(_read_validation, {CONFUSION: _confusion_records})
