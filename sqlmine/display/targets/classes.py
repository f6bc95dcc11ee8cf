"""What is shown of a model of classes: rates, lifts and the colours of the classes."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any, cast

from sqlmine.base.arrays import Floats
from sqlmine.base.messages import flag
from sqlmine.base.stats import TOP_SHARE
from sqlmine.display.charts import LineChart, axis
from sqlmine.display.document import (
    NO_FIGURE,
    Paragraph,
    Section,
    aside,
    count,
    listed,
    percent,
    share_change,
)
from sqlmine.display.targets.class_names import ClassNames
from sqlmine.display.targets.class_validation import ClassifierValidationView
from sqlmine.display.targets.confusion import (
    against_baseline,
    confusion_json,
    confusion_parts,
    found_and_flagged,
    highest_risk,
)
from sqlmine.display.targets.view import Figure, Swatch, TargetView
from sqlmine.model.segments import MOST_CLASSES
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.objectives.classes.scores import ClassScores, ClassValidation
from sqlmine.objectives.scores import Verdict
from sqlmine.store.schema.tables import Record

COLOURS = ("#5b8fc4", "#e0761f", "#2f9e78", "#c66a9f", "#d9b310", "#7a62c9", "#49bfd1", "#8c6239")
NOTABLE_LIFT = 0.1
"""Two lifts are told apart if they differ by so much, and by this share."""
OTHER_COLOUR = "#aab2bd"
OTHER_CLASSES = Swatch(OTHER_COLOUR, "other classes")


class ClassView(TargetView[ClassOutcome, ClassScores]):
    """Shows the rate of a class, and its lift."""

    predicts_numbers = False
    level_name = "Rate"

    @property
    def classes(self) -> tuple[str, ...]:
        """The values of the classes."""
        return self.model.objective.labels

    @cached_property
    def names(self) -> ClassNames:
        """What the classes are called."""
        return ClassNames(self.model, self.classes)

    def name(self, label: int) -> str:
        """The name by which a reader knows a class."""
        return self.names.of(self.classes[label])

    def _rated_label(self, outcome: ClassOutcome) -> int:
        """The class whose rate and lift stand beside a rule."""
        return outcome.prediction if self.model.positive is None else self.model.positive

    @property
    def _rated_class(self) -> str:
        positive = self.model.positive
        return "the predicted class" if positive is None else f'"{self.name(positive)}"'

    @cached_property
    def _shows_held_out_lifts(self) -> bool:
        """Whether any lift on held-out rows differs much from that in training.

        Where the held-out rows bear the rates out, the training lifts are the best estimate.
        """
        return any(
            not math.isclose(
                lift, outcome.lift(label, self.whole), rel_tol=NOTABLE_LIFT, abs_tol=NOTABLE_LIFT
            )
            for outcome in self.model.structure.outcomes
            for label, lift in enumerate(outcome.held_out_lifts)
            if label == self._rated_label(outcome)
        )

    def _target_figures(self, outcome: ClassOutcome, *, is_leaf: bool) -> Iterator[Figure]:
        label = self._rated_label(outcome)
        rate = outcome.rate(label)
        lift = outcome.lift(label, self.whole)
        yield Figure("Rate", percent(rate), rate)
        yield Figure("Lift", f"{lift:.2f}", lift)
        if not self._shows_held_out_lifts:
            return
        if is_leaf and outcome.held_out_lifts:
            held_out = outcome.held_out_lifts[label]
            yield Figure("Unseen lift", f"{held_out:.2f}", held_out)
        else:
            yield Figure("Unseen lift", NO_FIGURE if is_leaf else "", None)

    def prediction(self, outcome: ClassOutcome, *, is_leaf: bool) -> str:
        """The predicted class. An inner branch needs it only to say whose rate is shown."""
        return self.name(outcome.prediction) if is_leaf or self.model.positive is None else ""

    @property
    def explained(self) -> str:
        text = f"Rate is the share of {self._rated_class} in those rows. Lift is the rate over the average."
        if self.model.positive is None:
            text += (
                f' The predict command scores the chance of "{self.scored_class}",'
                f" unless given {flag('positive')}."
            )
        if self._shows_held_out_lifts:
            text += " Unseen lift is what to expect on new rows."
            if not all(outcome.held_out_lifts for outcome in self.model.structure.outcomes):
                text += f" A {NO_FIGURE} marks a rule with too few rows to tell."
        if self.whole.summed is not None:
            text += " A total is of all those rows, whatever their class."
        return text

    def summary(self) -> str:
        whole, positive = self.whole, self.model.positive

        def share(label: int) -> str:
            cases = whole.rows[label]
            rows = f"{count(cases)} of {count(whole.support)}, {percent(cases / whole.support)}"
            return f"{rows} ({percent(whole.rate(label))} by weight)" if self.model.is_weighted else rows

        if positive is not None:
            return f"{self.names.condition(self.classes[positive])}: {share(positive)}."
        first, *others = self._commonest_first
        rates = (f"{self.classes[label]} ({percent(whole.rate(label))})" for label in others)
        return (
            f"The commonest of {len(self.classes):,} classes is {self.classes[first]}: {share(first)}."
            f" Then come {listed(rates, MOST_CLASSES - 1)}."
        )

    @property
    def _commonest_first(self) -> list[int]:
        return sorted(range(len(self.classes)), key=lambda label: -self.whole.weights[label])

    def validation(self, validation: ClassValidation) -> ClassifierValidationView:
        return ClassifierValidationView(self.model, validation, is_constant=not self.model.tested_columns)

    @property
    def scored_class(self) -> str:
        return self.classes[self.model.scored_label]

    @property
    def scorecard_options(self) -> dict[str, Any]:
        return {"positive": self.scored_class} if len(self.classes) > 2 else {}

    def score_parts(self, scores: ClassScores) -> Iterator[Paragraph]:
        confusion, lift = scores.confusion, scores.top_tenth_lift
        positive, validation = self.model.positive, self.model.validation
        yield Paragraph(f"On these rows {against_baseline(self.names, confusion)}")
        if positive is None:
            return
        only_ranks = validation and validation.verdict is Verdict.RANKS
        if lift is not None and (only_ranks or confusion.precision(positive) is None):
            yield Paragraph(highest_risk(self.names, confusion, positive, lift))
        else:
            yield from found_and_flagged(self.names, confusion, positive)

    def score_sections(self, scores: ClassScores, *, full: bool) -> Iterator[Section]:
        yield Section(
            "confusion", "Right and wrong", list(confusion_parts(self.names, scores.confusion, full=full))
        )

    def scores_json(self, scores: ClassScores) -> Mapping[str, Any]:
        return confusion_json(scores.confusion)

    def level_change(self, then: ClassOutcome, level: float | None, weights: Floats) -> str:
        label = self._rated_label(then)
        return share_change(
            then.rate(label), float(weights[label] / weights.sum()) if weights.any() else None
        )

    def level_notes(self) -> Iterator[Paragraph]:
        yield aside(
            f"Rate is the share of {self._rated_class} in a rule's rows, or {NO_FIGURE} if it has none."
        )

    def level_record(self, then: ClassOutcome, level: float | None, *, has_changed: bool) -> Record:
        return {
            "confidence_then": then.confidence,
            "confidence_now": level,
            "confidence_changed": has_changed,
        }

    @property
    def bars_explained(self) -> str:
        return (
            f"Rate is the share of {self._rated_class} in the rows that get that far,"
            " and a bar shows all their classes."
        )

    @cached_property
    def _colours(self) -> dict[int, str]:
        """A colour for each of the commonest classes and for the class of interest.

        More could not be told apart.
        """
        named = [] if self.model.positive is None else [self.model.positive]
        others = [label for label in self._commonest_first if label not in named]
        return dict(zip([*others[:1], *named, *others[1:]], COLOURS, strict=False))

    def swatch(self, label: int) -> Swatch:
        return Swatch(self._colours.get(label, OTHER_COLOUR), self.name(label))

    def bar(self, outcome: ClassOutcome) -> list[tuple[Swatch, float]]:
        """The class of interest comes first, and all classes without a colour last."""
        labels = sorted(self._colours, key=lambda label: label != self.model.positive)
        pieces = [(self.swatch(label), outcome.weights[label]) for label in labels]
        pieces.append((OTHER_CLASSES, round(outcome.weight - sum(weight for _, weight in pieces), 9)))
        return [(swatch, weight / outcome.weight) for swatch, weight in pieces if weight > 0]

    @property
    def legend(self) -> list[Swatch]:
        others = [OTHER_CLASSES] if len(self.classes) > len(self._colours) else []
        return [*map(self.swatch, self._colours), *others]

    def predicted_label(self, outcome: ClassOutcome) -> int:
        return outcome.prediction

    @cached_property
    def gains(self) -> LineChart | None:
        model = self.model
        label = model.scored_label
        validation = cast(ClassValidation | None, model.validation)
        cases = self.whole.weights[label]
        if len(model.rules) <= 1 or not cases or (validation and validation.verdict is Verdict.GUESSES):
            return None
        ranked = sorted(model.structure.outcomes, key=lambda outcome: -outcome.probabilities[label])
        row_shares = accumulate((outcome.weight / self.whole.weight for outcome in ranked), initial=0.0)
        case_shares = accumulate((outcome.weights[label] / cases for outcome in ranked), initial=0.0)
        unseen = []
        if validation and validation.lift_label == label:
            unseen.append((TOP_SHARE, validation.top_tenth_lift * TOP_SHARE))
        return LineChart(
            "Share of the rows, highest risk first",
            "Share of the cases found",
            axis([0, 1]),
            axis([0, 1]),
            list(zip(row_shares, case_shares, strict=True)),
            marks=unseen,
            baseline=[(0, 0), (1, 1)],
            shares="xy",
        )
