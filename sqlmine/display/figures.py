"""The figures that stand beside a branch or a rule, for classes and for amounts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlmine.display.classes import class_name, rated_class
from sqlmine.display.document import NO_FIGURE, NumberFormat, count, percent
from sqlmine.model.predictors import Predictor
from sqlmine.model.rules import COVERAGE, Outcome, Rule


class Figure(NamedTuple):
    """A number beside a branch or rule, with its name and as it is written."""

    name: str
    text: str
    value: float | None
    """The number by which a page sorts."""


@dataclass(frozen=True)
class Figures(ABC):
    """Works out and explains the figures of a model's branches and rules."""

    model: Predictor

    @staticmethod
    def for_(model: Predictor) -> "Figures":
        """The figures that suit the model's target: those for classes, or for an amount."""
        return AmountFigures(model) if model.is_amount else ClassFigures(model)

    def of(self, outcome: Outcome, rule: Rule | None = None) -> list[Figure]:
        """The figures of a branch or rule, in the order shown. `rule` is None for an inner branch."""
        return [
            Figure("Rows", count(outcome.support), outcome.support),
            *self._target_figures(outcome, rule),
            *self.summed(outcome),
        ]

    @property
    def names(self) -> list[str]:
        """The names of the figures, for a header."""
        return [figure.name for figure in self.of(self.model.whole)]

    def summed(self, outcome: Outcome) -> Iterator[Figure]:
        """The figure for the total of --sum's column, if there is such a column."""
        if outcome.summed is not None:
            share = self.model.summed_share(outcome)
            text = self._totals(outcome.summed)
            if share is not None:
                text += f" ({percent(share, 0)})"
            yield Figure(f"Total {self.model.settings['sum']}", text, outcome.summed)

    @cached_property
    def _totals(self) -> NumberFormat:
        return NumberFormat.like(
            [0, self.model.whole.summed], self.model.units.get(self.model.settings["sum"])
        )

    @abstractmethod
    def _target_figures(self, outcome: Outcome, rule: Rule | None) -> Iterator[Figure]:
        """The figures that depend on the kind of target."""

    @abstractmethod
    def prediction(self, outcome: Outcome, *, is_leaf: bool) -> str:
        """The words for what a branch or rule predicts; empty where nothing is to be shown."""

    @property
    @abstractmethod
    def explained(self) -> str:
        """Some sentences on what the figures mean."""


class ClassFigures(Figures):
    """The figures for a model of classes: a rate and its lift."""

    def _target_figures(self, outcome: Outcome, rule: Rule | None) -> Iterator[Figure]:
        label = self.model.class_shown(outcome)
        rate = outcome.share(label)
        lift = self.model.lift(outcome, label)
        yield Figure("Rate", percent(rate), rate)
        yield Figure("Lift", f"{lift:.2f}", lift)
        if self.model.shows_held_out_lifts:
            held_out = rule.held_out_lifts[label] if rule and rule.held_out_lifts else None
            if held_out is None:
                yield Figure("Unseen lift", NO_FIGURE if rule else "", None)
            else:
                yield Figure("Unseen lift", f"{held_out:.2f}", held_out)

    def prediction(self, outcome: Outcome, *, is_leaf: bool) -> str:
        """The predicted class. An inner branch needs it only to say whose rate is shown."""
        is_shown = is_leaf or self.model.positive is None
        return class_name(self.model, self.model.classes[outcome.prediction]) if is_shown else ""

    @property
    def explained(self) -> str:
        whose = rated_class(self.model)
        text = f"Rate is the share of {whose} in those rows. Lift is the rate over the average."
        if self.model.positive is None:
            scored = self.model.classes[self.model.scored_class]
            text += f' The predict command scores the chance of "{scored}", unless given --positive.'
        if self.model.shows_held_out_lifts:
            text += " Unseen lift is what to expect on new rows."
            if not all(rule.held_out_lifts for rule in self.model.rules):
                text += f" A {NO_FIGURE} marks a rule with too few rows to tell."
        if self.model.whole.summed is not None:
            text += " A total is of all those rows, whatever their class."
        return text


class AmountFigures(Figures):
    """The figures for a model of an amount: a mean, and the range to expect."""

    @cached_property
    def written(self) -> NumberFormat:
        """The format in which the model's amounts are written."""
        model = self.model
        return NumberFormat.like(
            (rule.outcome.mean for rule in model.rules), model.units.get(str(model.target))
        )

    def _target_figures(self, outcome: Outcome, rule: Rule | None) -> Iterator[Figure]:
        yield Figure("Mean", self.written(outcome.mean), outcome.mean)
        _, low, high = outcome.forecast or (None, None, None)
        yield Figure("Low", self.written(low) if rule else "", low)
        yield Figure("High", self.written(high) if rule else "", high)

    def prediction(self, outcome: Outcome, *, is_leaf: bool) -> str:
        return self.written(outcome.forecast.prediction) if outcome.forecast else ""

    @property
    def explained(self) -> str:
        return (
            f"Of new rows, {COVERAGE:.0%} should lie from Low to High. A prediction is the mean, moved"
            " towards that of the larger group where the rows are few."
        )
