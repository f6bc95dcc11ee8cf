"""How well a model did on labelled rows, as far as that is the same for any target."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import stdev
from typing import NamedTuple

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.significance import SCORE_STANDARD_ERRORS
from sqlmine.base.stats import auc, auc_error, student_quantile

SKILL_KEPT = 2 / 3
"""Labels matter to a score if their new values leave less than this share of its AUC above 0.5."""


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
class Scores:
    """How well a model did on some labelled rows. Each `Objective` has scores of its own."""


@dataclass(frozen=True, kw_only=True)
class Validation(Scores):
    """The scores on rows that the model did not see, and the verdict. Intervals are at 95%."""

    method: str
    mean_leaves: float
    group_by: str | None
    auc: Estimate
    """The area under the ROC curve. For an amount, that of its upper half against its lower."""
    verdict: Verdict
    is_forward: bool = False
    """Whether the test rows were later than the training rows. Intervals are then for a next period."""
    known_columns: tuple[str, ...] | None = None
    """The labels that the model leans on, if any. The scores hold for their known values."""
    auc_on_new_values: float | None = None
    """The AUC to expect on rows that have new values in the `known_columns`."""


def no_test_rows() -> SqlmineError:
    """The error for folds that leave nothing to test on."""
    return SqlmineError(
        Message("The rows to test on are none, or all weigh zero. Give other folds, or {option.folds:0}.")
    )


def pooled_reliance(by_trial: Iterable[Mapping[str, float]]) -> Mapping[str, float]:
    """How much all the trials together rely on each column."""
    pooled: Counter[str] = Counter()
    for reliance in by_trial:
        pooled.update(reliance)
    return pooled


def next_period_margin(scores: Sequence[float]) -> float:
    """How far the score of one more period may lie from the mean of these: Student's prediction interval."""
    if len(scores) < 2:
        return 0.0
    return (
        student_quantile(SCORE_STANDARD_ERRORS, len(scores) - 1)
        * stdev(scores)
        * math.sqrt(1 + 1 / len(scores))
    )


def widened(low: float, high: float, centre: float, margin: float) -> Bounds:
    """The interval of a score from 0 to 1, reaching at least `margin` from its centre."""
    return Bounds(
        round(max(min(low, centre - margin), 0.0), 12), round(min(max(high, centre + margin), 1.0), 12)
    )


def across_periods(area: Estimate, periods: Iterable[Sequence[tuple[Floats, Floats]]]) -> Estimate:
    """The ROC AUC, with an interval that allows for its changes from period to period."""
    margin = next_period_margin([_mean_auc(ranked) for ranked in periods])
    return Estimate(area.value, *widened(area.low, area.high, area.value, margin))


def ranking_estimate(ranked: Sequence[tuple[Floats, Floats]], sizes: Floats) -> Estimate:
    """The ROC AUC. `ranked` has each trial's scores and test rows, and `sizes` each class's cases."""
    area = _mean_auc(ranked)
    margin = SCORE_STANDARD_ERRORS * auc_error(area, float(sizes.max()), float(sizes.sum() - sizes.max()))
    return Estimate(round(area, 9), round(max(area - margin, 0.0), 9), round(min(area + margin, 1.0), 9))


def _mean_auc(ranked: Sequence[tuple[Floats, Floats]]) -> float:
    areas = [(area, rows.sum()) for scores, rows in ranked if (area := auc(scores, rows)) is not None]
    if not areas:
        return 0.5
    return float(sum(area * rows for area, rows in areas) / sum(rows for _, rows in areas))
