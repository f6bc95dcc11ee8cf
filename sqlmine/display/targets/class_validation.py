"""How well classes were predicted on unseen rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlmine.display.document import Paragraph, Section, percent
from sqlmine.display.targets.class_names import ClassNames
from sqlmine.display.targets.confusion import (
    against_baseline,
    confusion_json,
    confusion_parts,
    found_and_flagged,
    highest_risk,
)
from sqlmine.display.validation import ScoreRow, ValidationView
from sqlmine.model.predictors import Predictor
from sqlmine.model.segments import labels_shown
from sqlmine.objectives.classes.objective import STRAY_ROWS
from sqlmine.objectives.classes.scores import ClassValidation, Confusion
from sqlmine.objectives.scores import Verdict

FEW_CASES = 30
"""With fewer rows outside the commonest class, finding nothing says little."""
USEFUL_LIFT = 2
"""From this lift in the top tenth on, a class is said to be ranked. Not tuned."""


class ClassValidationView(ValidationView[ClassValidation]):
    """Shows the accuracy and the ranking of any result that was tested on classes."""

    only_ranks = "It only ranks risk: use its rates, not its predicted classes."

    @property
    def names(self) -> ClassNames:
        """What its classes are called."""
        return ClassNames(self.model)

    @property
    def confusion(self) -> Confusion:
        return self.validation.confusion

    def against_baseline(self) -> str:
        return against_baseline(self.names, self.confusion)

    def score_parts(self) -> Iterator[Paragraph]:
        if self.validation.verdict is Verdict.GUESSES:
            yield Paragraph(self._nothing_found())
        elif self._leads_with_risk():
            yield Paragraph(self._top_tenth())
        else:
            yield from self._classes_found()

    def section(self, *, full: bool) -> Section:
        validation = self.validation
        low, high = validation.accuracy_interval
        lines = [
            f"Accuracy {percent(validation.accuracy)},"
            f" with a 95% interval of {percent(low)} to {percent(high)}.",
            f"{self.auc_text}, where 0.5 is chance and 1 perfect.",
        ]
        if validation.verdict is not Verdict.GUESSES and self._has_top_tenth and not self._leads_with_risk():
            lines.append(self._top_tenth())
        if (by_row := validation.accuracy_by_row) is not None:
            points = 100 * (by_row - validation.accuracy)
            effect = (
                f"have flattered it by {points:.1f} points" if points >= 0.05 else "not have flattered it"
            )
            lines.append(f"Testing without the groups would {effect} ({percent(by_row)}).")
        parts = [*map(Paragraph, lines), *confusion_parts(self.names, self.confusion, full=full)]
        return Section("confusion", self.heading, parts)

    def json(self) -> dict[str, Any]:
        validation = self.validation
        return {
            **super().json(),
            "accuracy_interval": list(validation.accuracy_interval),
            "accuracy_by_row": validation.accuracy_by_row,
            "top_tenth_lift": validation.top_tenth_lift,
            "lift_class": self.confusion.classes[validation.lift_label],
            **confusion_json(self.confusion),
        }

    def measures(self) -> list[ScoreRow]:
        validation = self.validation
        return [
            ScoreRow("accuracy", validation.accuracy, *validation.accuracy_interval, validation.majority),
            self.auc_row,
            ScoreRow("top_tenth_lift", validation.top_tenth_lift, None, None, 1.0),
        ]

    def _classes_found(self) -> Iterable[Paragraph]:
        """How much of each class its predictions find."""
        return ()

    @property
    def _has_top_tenth(self) -> bool:
        """Whether the top tenth was measured for the class of interest."""
        return True

    def _leads_with_risk(self) -> bool:
        """Whether the answer starts with the top tenth."""
        return self._has_top_tenth and self.validation.verdict is Verdict.RANKS

    def _nothing_found(self) -> str:
        majority = self.validation.majority
        if majority == 1:
            return "All the rows that tested it have one class, so nothing could have shown."
        if self.model.row_count * (1 - majority) < FEW_CASES:
            return "With so few cases, only a very strong pattern could have shown." + self.caveat
        return self.nothing_found

    def _top_tenth(self) -> str:
        confusion, label = self.confusion, self.validation.lift_label
        if len(confusion.classes) > 2 and sum(confusion.cells[label]) < STRAY_ROWS:
            return f'The class "{confusion.classes[label]}" has too few rows to be tested.'
        return highest_risk(self.names, confusion, label, self.validation.top_tenth_lift)


@dataclass(frozen=True)
class ClassifierValidationView(ClassValidationView):
    """Also shows how a model that predicts classes does on those of interest."""

    model: Predictor

    @property
    def names(self) -> ClassNames:
        return ClassNames(self.model, self.model.objective.labels)

    @property
    def _has_top_tenth(self) -> bool:
        return self.model.positive in (None, self.validation.lift_label)

    def _classes_found(self) -> Iterator[Paragraph]:
        model, confusion = self.model, self.confusion
        if model.positive is None:
            yield Paragraph(self._recall_of_each())
        else:
            yield from found_and_flagged(self.names, confusion, model.positive)
        # With two classes, the verdict is already about the rarer one.
        label = self.validation.lift_label
        if len(confusion.classes) > 2 and model.scored_label == label and self._misses_but_ranks(label):
            name = confusion.classes[label]
            yield Paragraph(f'It misses most "{name}" rows, but ranks them. {self._top_tenth()}')

    def _misses_but_ranks(self, label: int) -> bool:
        """Whether the predictions miss most of a class, while its rate still tells where it is."""
        confusion = self.confusion
        is_missed = (confusion.recall(label) or 0) < 0.5
        has_cases = sum(confusion.cells[label]) >= FEW_CASES
        return is_missed and has_cases and self.validation.top_tenth_lift >= USEFUL_LIFT

    def _recall_of_each(self) -> str:
        classes = self.model.objective.labels
        labels = labels_shown(self.model.whole.weights)
        recalls = {classes[label]: self.confusion.recall(label) for label in labels}
        shares = (f"{name} {percent(recall, 0)}" for name, recall in recalls.items() if recall is not None)
        return f"Of the rows of each class, it finds: {', '.join(shares)}."
