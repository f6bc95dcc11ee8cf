"""How well an amount was predicted."""

from collections.abc import Iterator
from typing import Any

from sqlmine.display.document import NumberFormat, Paragraph, Section, Tone, percent
from sqlmine.display.validation import ScoreRow, ValidationView
from sqlmine.model.models import Model
from sqlmine.objectives.amounts.outcomes import COVERAGE
from sqlmine.objectives.amounts.scores import AmountScores, AmountValidation
from sqlmine.objectives.scores import Verdict


class AmountValidationView(ValidationView[AmountValidation]):
    """Shows the errors of an amount on unseen rows."""

    only_ranks = "It only ranks: use its means, not its predictions for single rows."

    def against_baseline(self) -> str:
        return against_the_mean(self.model, self.validation)

    def score_parts(self) -> Iterator[Paragraph]:
        validation = self.validation
        if validation.verdict is not Verdict.GUESSES:
            yield Paragraph(explained_and_covered(validation))
            if validation.is_forward and validation.r2_interval.low < 0 < validation.r2:
                yield Paragraph(
                    "The tested periods differ so much that in a next one it may explain nothing.",
                    Tone.CAUTION,
                )
        elif validation.is_forward and validation.mae < validation.baseline_mae and not self.is_constant:
            yield Paragraph(
                "It only follows the level of the recent past."
                f" Within a later period it explains nothing: its R² there is {validation.r2:z.2f}."
            )
        else:
            yield Paragraph(self.nothing_found)

    def section(self, *, full: bool) -> Section:
        low, high = self.validation.r2_interval
        r2 = self.validation.r2
        start = f"{low:z.2f}" if low >= -1 or r2 < -1 else "far below 0"
        mean = "Each period's own mean" if self.validation.is_forward else "The mean"
        lines = [
            f"R² {r2:z.2f}, with a 95% interval of {start} to {high:z.2f}. {mean} has 0.",
            f"{self.auc_text}, for telling the rows above the median from the rest. Chance has 0.5.",
        ]
        return Section("errors", self.heading, list(map(Paragraph, lines)))

    def json(self) -> dict[str, Any]:
        return {
            **super().json(),
            **errors_json(self.validation),
            "r2_interval": list(self.validation.r2_interval),
        }

    def measures(self) -> list[ScoreRow]:
        validation = self.validation
        return [
            ScoreRow("r2", validation.r2, *validation.r2_interval, 0.0),
            ScoreRow("mae", validation.mae, None, None, validation.baseline_mae),
            ScoreRow("coverage", validation.coverage, None, None, COVERAGE),
            self.auc_row,
        ]


def against_the_mean(model: Model, scores: AmountScores) -> str:
    """The end of a sentence that compares the mean error with that of always answering the mean."""
    written = NumberFormat.like([0, scores.mae or scores.baseline_mae], model.units.get(str(model.target)))
    error, baseline = written(scores.mae), written(scores.baseline_mae)
    return f"it is off by {error} on average, against {baseline} for always answering the mean."


def explained_and_covered(scores: AmountScores) -> str:
    """Sentences on the variance that is explained, and on how often the predicted range holds."""
    explained = ""
    if scores.r2 is not None and round(scores.r2, 2) < 0:
        explained = f"It is further off than those rows' own mean is: its R² is {scores.r2:.2f}. "
    elif scores.r2 is not None:
        explained = f"It explains {percent(max(scores.r2, 0), 0)} of the variance (R²). "
    covered = percent(scores.coverage, 0)
    return f"{explained}The range that it predicts holds the true value in {covered} of the rows."


def errors_json(scores: AmountScores) -> dict[str, Any]:
    """The scores, under their keys in JSON."""
    return {
        "r2": scores.r2,
        "mae": scores.mae,
        "baseline_mae": scores.baseline_mae,
        "coverage": scores.coverage,
    }
