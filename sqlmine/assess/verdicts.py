"""From trials to scores on unseen rows, with their intervals and a verdict."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.stats import TOP_SHARE, auc, auc_error, in_top
from sqlmine.data.dataset import Dataset
from sqlmine.data.plans import FoldPlan
from sqlmine.data.trials import Trial, accuracy
from sqlmine.model.scores import Bounds, Confusion, Estimate, Validation, Verdict

Z = 1.96
"""Intervals are at 95%."""
ERRORS_SAVED = 0.1
"""A model that saves less than this share of the commonest class's errors can at best rank risk."""


def validate(
    plan: FoldPlan, trials: Sequence[Trial], dataset: Dataset, by_row: Sequence[Trial]
) -> Validation | None:
    """The pooled scores of the plan's trials. `by_row` are any trials with folds that ignored the groups."""
    if not trials:
        return None
    cells, cases = np.zeros((2, len(dataset.classes), len(dataset.classes)))
    reliance: dict[str, float] = defaultdict(float)
    for trial in trials:
        for part in trial.parts:
            cells[:, part.prediction] += part.tally.test
            cases[:, part.prediction] += part.tally.test_cases
        for name, share in trial.reliance.items():
            reliance[name] += share
    if not cells.any():
        raise no_test_rows()
    confusion = Confusion(dataset.classes, tuple(map(tuple, (cells * dataset.unit).tolist())))
    independent = cases * dataset.capped(dataset.class_target).unit / plan.design_effect(reliance)

    # Scores are compared only within a trial, since each has a base rate of its own.
    ranked = [
        (trial.probabilities, np.array([part.tally.test for part in trial.parts], float)) for trial in trials
    ]
    area = ranking_estimate(ranked, independent.sum(axis=1))
    positive = confusion.rarest
    top = sum(in_top(TOP_SHARE, scores, rows, positive) for scores, rows in ranked)
    return Validation(
        method=plan.description,
        confusion=confusion,
        mean_leaves=sum(trial.size for trial in trials) / len(trials),
        group_by=plan.group_by,
        accuracy_interval=_wilson(confusion.accuracy, float(independent.sum())),
        auc=area,
        top_tenth_lift=round(top / (TOP_SHARE * float(cells[positive].sum())), 9),
        verdict=_verdict(independent, area, dataset.expansion / np.max(dataset.expansion)),
        accuracy_by_row=accuracy(by_row) if by_row else None,
    )


def no_test_rows() -> SqlmineError:
    """The error for folds that leave nothing to test on."""
    return SqlmineError("The rows to test on are none, or all weigh zero. Give other folds, or --folds 0.")


def _mean_auc(ranked: Sequence[tuple[Floats, Floats]]) -> float:
    areas = [(area, rows.sum()) for scores, rows in ranked if (area := auc(scores, rows)) is not None]
    if not areas:
        return 0.5
    return float(sum(area * rows for area, rows in areas) / sum(rows for _, rows in areas))


def _verdict(cells: Floats, area: Estimate, weights: Floats | float) -> Verdict:
    if _beats_majority(cells, np.broadcast_to(weights, len(cells))):
        return Verdict.PREDICTS
    return Verdict.RANKS if area.low > 0.5 else Verdict.GUESSES


def _wilson(share: float, rows: float) -> Bounds:
    centre = share + Z**2 / (2 * rows)
    spread = Z * math.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2))
    scale = 1 + Z**2 / rows
    return Bounds(abs(round((centre - spread) / scale, 12)), round((centre + spread) / scale, 12))


def ranking_estimate(ranked: Sequence[tuple[Floats, Floats]], sizes: Floats) -> Estimate:
    """The ROC AUC. `ranked` has each trial's scores and test rows, and `sizes` each class's cases."""
    area = _mean_auc(ranked)
    margin = Z * auc_error(area, float(sizes.max()), float(sizes.sum() - sizes.max()))
    return Estimate(round(area, 9), round(max(area - margin, 0.0), 9), round(min(area + margin, 1.0), 9))


def _beats_majority(cells: Floats, weights: Floats) -> bool:
    """McNemar's test, on the rows that only the model or only the commonest class gets right.

    `weights` are by class, and below 1 for one that a sample has more than its share of.
    """
    rows = cells.sum(axis=1)
    sizes = rows * weights
    common = int(sizes.argmax())
    only_one = np.diag(cells).copy()
    only_one[common] -= rows[common]
    saved = float(only_one @ weights)
    error = math.sqrt(abs(only_one) @ weights**2)
    return bool(saved > max(Z * error, ERRORS_SAVED * (sizes.sum() - sizes[common])))
