"""From trials to scores on unseen rows, with their intervals and a verdict."""

import math
from collections.abc import Sequence

import numpy as np

from sqlmine.learn.pruning import ERRORS_SAVED
from sqlmine.learn.ranking import auc, in_top
from sqlmine.learn.validation import Plan, Trial
from sqlmine.model.scores import Confusion, Estimate, Validation, Verdict
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Floats

Z = 1.96
"""Intervals are at 95%."""
TOP_SHARE = 0.1


def validation_of(
    plan: Plan, trials: Sequence[Trial], table: CodedTable, inflation: float = 1.0
) -> Validation:
    """The pooled scores of the plan's trials. `inflation` rows are worth one independent row."""
    cells = np.zeros((len(table.classes),) * 2, np.int64)
    for trial in trials:
        for prediction, tally in trial.parts:
            cells[:, prediction] += tally.held_units
    confusion = Confusion(tuple(table.classes), tuple(map(tuple, (cells * table.unit).tolist())))
    independent = cells * table.unit / inflation

    # Scores are compared only within a trial, since each has a base rate of its own.
    ranked = [
        (_scores(trial), np.array([tally.held_units for _, tally in trial.parts], float)) for trial in trials
    ]
    area = _auc_estimate(_mean_auc(ranked), independent)
    positive = confusion.rarest
    top = sum(in_top(TOP_SHARE, scores, rows, positive) for scores, rows in ranked)
    group = plan.folds.group
    return Validation(
        method=plan.method,
        confusion=confusion,
        mean_leaves=sum(len(trial.parts) for trial in trials) / len(trials),
        group_by=group.name if group else None,
        accuracy_interval=_wilson(confusion.accuracy, float(independent.sum())),
        auc=area,
        top_tenth_lift=round(top / (TOP_SHARE * int(cells[positive].sum())), 9),
        verdict=_verdict(independent, area),
    )


def _scores(trial: Trial) -> Floats:
    """By part and class, the smoothed rate in training; for a model without such counts, its predictions."""
    units = np.array([tally.units for _, tally in trial.parts], float)
    overall = units.sum(axis=0)
    prior = (
        overall / overall.sum()
        if overall.any()
        else np.eye(len(overall))[[label for label, _ in trial.parts]]
    )
    rates: Floats = (units + prior) / (units.sum(axis=1, keepdims=True) + 1)
    return rates


def _mean_auc(ranked: Sequence[tuple[Floats, Floats]]) -> float:
    areas = [(area, rows.sum()) for scores, rows in ranked if (area := auc(scores, rows)) is not None]
    return float(sum(area * rows for area, rows in areas) / sum(rows for _, rows in areas)) if areas else 0.5


def _verdict(cells: Floats, area: Estimate) -> Verdict:
    if _beats_majority(cells):
        return Verdict.PREDICTS
    return Verdict.RANKS if area.low > 0.5 else Verdict.GUESSES


def _wilson(share: float, rows: float) -> tuple[float, float]:
    centre = share + Z**2 / (2 * rows)
    spread = Z * math.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2))
    return max((centre - spread) / (1 + Z**2 / rows), 0.0), min((centre + spread) / (1 + Z**2 / rows), 1.0)


def _auc_estimate(area: float, cells: Floats) -> Estimate:
    """With Hanley and McNeil's standard error, for the commonest class against the rest."""
    sizes = cells.sum(axis=1)
    common, rest = max(float(sizes.max()), 1.0), max(float(sizes.sum() - sizes.max()), 1.0)
    pairs = (rest - 1) * (area / (2 - area) - area**2) + (common - 1) * (2 * area**2 / (1 + area) - area**2)
    margin = Z * math.sqrt(max(area * (1 - area) + pairs, 0) / (common * rest))
    return Estimate(round(area, 9), round(max(area - margin, 0.0), 9), round(min(area + margin, 1.0), 9))


def _beats_majority(cells: Floats) -> bool:
    """McNemar's test, on the rows that only the model or only the commonest class gets right."""
    sizes = cells.sum(axis=1)
    common = int(sizes.argmax())
    won, lost = np.trace(cells) - cells[common, common], sizes[common] - cells[common, common]
    return bool(won - lost > max(Z * math.sqrt(won + lost), ERRORS_SAVED * (sizes.sum() - sizes[common])))
