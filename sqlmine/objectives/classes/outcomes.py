"""What a part of a model of classes says of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlmine.objectives.outcomes import Outcome


@dataclass(frozen=True)
class ClassOutcome(Outcome):
    """The training rows of each class, and the class that is predicted for them."""

    prediction: int
    """The place of a class. Class weights change only this."""
    probabilities: tuple[float, ...] = ()
    """For a leaf or rule, the shares of the classes to expect among new rows."""
    held_out_lifts: tuple[float, ...] = ()
    """For a leaf or rule, each class's lift on unseen rows; none if the model was not tested."""

    @property
    def confidence(self) -> float:
        """The predicted class's share of the weight."""
        return self.rate(self.prediction)

    @property
    def unexplained(self) -> float:
        """Gini's impurity times the weight."""
        return self.weight - sum(weight**2 for weight in self.weights) / (self.weight or 1)

    def rate(self, label: int) -> float:
        """A class's share of the weight or, where no training row came, its probability."""
        if self.weight:
            return self.weights[label] / self.weight
        return self.probabilities[label] if self.probabilities else 0.0

    def probability(self, label: int) -> float:
        return self.probabilities[label]

    def lift(self, label: int, whole: Outcome) -> float:
        """How many times as common a class is here as in the whole table."""
        return self.rate(label) / whole.rate(label) if whole.rate(label) else 0.0

    def held_out_rate(self, label: int, whole: Outcome) -> float | None:
        """A class's rate to expect on unseen rows; None if that was not measured."""
        return self.held_out_lifts[label] * whole.rate(label) if self.held_out_lifts else None

    def above(self, parts: Sequence[Self]) -> Self:
        return type(self)(prediction=self.prediction, **self._added(parts))
