"""What is shown of a model of an amount: means, and the range to expect."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from sqlmine.base.arrays import Floats
from sqlmine.display.document import NumberFormat, Paragraph, counted
from sqlmine.display.targets.amount_validation import (
    AmountValidationView,
    against_the_mean,
    errors_json,
    explained_and_covered,
)
from sqlmine.display.targets.view import Figure, Swatch, TargetView
from sqlmine.objectives.amounts.outcomes import COVERAGE, AmountOutcome
from sqlmine.objectives.amounts.scores import AmountScores, AmountValidation
from sqlmine.store.schema.tables import Record

BAR = Swatch("var(--accent)", None)


class AmountView(TargetView[AmountOutcome, AmountScores]):
    """Shows the mean of an amount, and the range to expect."""

    predicts_numbers = True
    level_name = "Mean"

    @cached_property
    def written(self) -> NumberFormat:
        """The format in which the model's amounts are written."""
        return NumberFormat.like(self._means, self.model.units.get(str(self.model.target)))

    @property
    def _means(self) -> list[float]:
        return [outcome.mean for outcome in self.model.structure.outcomes]

    def _target_figures(self, outcome: AmountOutcome, *, is_leaf: bool) -> Iterator[Figure]:
        yield Figure("Mean", self.written(outcome.mean), outcome.mean)
        _, low, high = outcome.forecast or (None, None, None)
        yield Figure("Low", self.written(low) if is_leaf else "", low)
        yield Figure("High", self.written(high) if is_leaf else "", high)

    def prediction(self, outcome: AmountOutcome, *, is_leaf: bool) -> str:
        return self.written(outcome.forecast.prediction) if outcome.forecast else ""

    @property
    def explained(self) -> str:
        share = f"{COVERAGE:.0%}"
        if self.model.validation and self.model.validation.is_forward:
            share += " or more"
        return (
            f"Of new rows, {share} should lie from Low to High. A prediction is the mean, moved"
            " towards that of the larger group where the rows are few."
        )

    def summary(self) -> str:
        model = self.model
        weighted = " by weight" if model.is_weighted else ""
        mean = self.written(self.whole.mean)
        return f"{model.target} averages {mean}{weighted}, over {counted(model.row_count, 'row')}."

    def validation(self, validation: AmountValidation) -> AmountValidationView:
        return AmountValidationView(self.model, validation, is_constant=not self.model.tested_columns)

    def score_parts(self, scores: AmountScores) -> Iterator[Paragraph]:
        yield Paragraph(f"On these rows {against_the_mean(self.model, scores)}")
        yield Paragraph(explained_and_covered(scores))

    def scores_json(self, scores: AmountScores) -> Mapping[str, Any]:
        return errors_json(scores)

    def level_change(self, then: AmountOutcome, level: float | None, weights: Floats) -> str:
        return f"{self.written(then.mean)} → {self.written(level)}"

    def level_record(self, then: AmountOutcome, level: float | None, *, has_changed: bool) -> Record:
        return {"mean_then": then.mean, "mean_now": level, "mean_changed": has_changed}

    @property
    def bars_explained(self) -> str:
        return "Mean is that of the rows that get that far, and a bar shows it."

    def bar(self, outcome: AmountOutcome) -> list[tuple[Swatch, float]]:
        """One piece, which says where the mean lies in the range of zero and the leaves' means."""
        low, high = self._range_of_means
        return [(BAR, (outcome.mean - low) / (high - low or 1))]

    @cached_property
    def _range_of_means(self) -> tuple[float, float]:
        return min(0.0, *self._means), max(0.0, *self._means)
