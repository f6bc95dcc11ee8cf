"""How well a model did on labelled rows."""

from dataclasses import dataclass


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


@dataclass(frozen=True)
class Validation:
    """Scores on rows that the model did not see."""

    method: str
    confusion: Confusion
    mean_leaves: float
    group_by: str | None = None

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        return self.confusion.majority
