"""The figures that stand beside a branch or a rule, for classes and for amounts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlmine.display.classes import class_name, rated_class
from sqlmine.display.document import NO_FIGURE, NumberFormat, count, percent
from sqlmine.results.predictors import Predictor
from sqlmine.results.rules import COVERAGE, Outcome, Rule


class Figure(NamedTuple):
    name: str
    text: str
    value: float | None
    """To sort by."""


@dataclass(frozen=True)
class Figures(ABC):
    model: Predictor

    @staticmethod
    def for_(model: Predictor) -> "Figures":
        return AmountFigures(model) if model.is_amount else ClassFigures(model)

    def of(self, outcome: Outcome, rule: Rule | None = None) -> list[Figure]:
        """`rule` is None for an inner branch."""
        return [
            Figure("Rows", count(outcome.support), outcome.support),
            *self._own(outcome, rule),
            *self.summed(outcome),
        ]

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.of(self.model.whole)]

    def summed(self, outcome: Outcome) -> Iterator[Figure]:
        if outcome.summed is not None:
            share = self.model.summed_share(outcome)
            text = self._totals(outcome.summed) + ("" if share is None else f" ({percent(share, 0)})")
            yield Figure(f"Total {self.model.settings['sum']}", text, outcome.summed)

    @cached_property
    def _totals(self) -> NumberFormat:
        return NumberFormat.like(
            [0, self.model.whole.summed], self.model.units.get(self.model.settings["sum"])
        )

    @abstractmethod
    def _own(self, outcome: Outcome, rule: Rule | None) -> Iterator[Figure]: ...

    @abstractmethod
    def prediction(self, outcome: Outcome, *, is_leaf: bool) -> str: ...

    @property
    @abstractmethod
    def explained(self) -> str: ...


class ClassFigures(Figures):
    def _own(self, outcome: Outcome, rule: Rule | None) -> Iterator[Figure]:
        label = self.model.class_shown(outcome)
        rate, lift = outcome.share(label), self.model.lift(outcome, label)
        yield Figure("Rate", percent(rate), rate)
        yield Figure("Lift", f"{lift:.2f}", lift)
        if self.model.shows_held_out_lifts:
            held_out = rule.held_out_lifts[label] if rule and rule.held_out_lifts else None
            yield Figure(
                "Unseen lift", NO_FIGURE * bool(rule) if held_out is None else f"{held_out:.2f}", held_out
            )

    def prediction(self, outcome: Outcome, *, is_leaf: bool) -> str:
        """An inner branch needs it only to say whose rate is shown."""
        is_shown = is_leaf or self.model.positive is None
        return class_name(self.model, self.model.classes[outcome.prediction]) if is_shown else ""

    @property
    def explained(self) -> str:
        whose = rated_class(self.model)
        said = f"Rate is the share of {whose} in those rows. Lift is the rate over the average."
        if self.model.positive is None:
            scored = self.model.classes[self.model.scored_class]
            said += f' The predict command scores the chance of "{scored}", unless given --positive.'
        if self.model.shows_held_out_lifts:
            said += " Unseen lift is what to expect on new rows."
            if not all(rule.held_out_lifts for rule in self.model.rules):
                said += f" A {NO_FIGURE} marks a rule with too few rows to tell."
        return said + " A total is of all those rows, whatever their class." * (
            self.model.whole.summed is not None
        )


class AmountFigures(Figures):
    @cached_property
    def written(self) -> NumberFormat:
        model = self.model
        return NumberFormat.like(
            (rule.outcome.mean for rule in model.rules), model.units.get(str(model.target))
        )

    def _own(self, outcome: Outcome, rule: Rule | None) -> Iterator[Figure]:
        yield Figure("Mean", self.written(outcome.mean), outcome.mean)
        _, low, high = outcome.forecast or (None, None, None)
        yield from (
            Figure(name, self.written(end) if rule else "", end)
            for name, end in (("Low", low), ("High", high))
        )

    def prediction(self, outcome: Outcome, *, is_leaf: bool) -> str:
        return self.written(outcome.forecast.prediction) if outcome.forecast else ""

    @property
    def explained(self) -> str:
        return (
            f"Of new rows, {COVERAGE:.0%} should lie from Low to High. A prediction is the mean, moved"
            " towards that of the larger group where the rows are few."
        )
