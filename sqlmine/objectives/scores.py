"""How well a model did on labelled rows, as far as that is the same for any target."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.significance import SCORE_STANDARD_ERRORS
from sqlmine.base.stats import auc, auc_error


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
