"""The scores of a model of classes, and on unseen rows their intervals and a verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import ANY_PATTERN_NATS, SCORE_STANDARD_ERRORS
from sqlmine.base.stats import TOP_SHARE, in_top, log_loss
from sqlmine.data.dataset import Dataset
from sqlmine.data.plans import FoldPlan
from sqlmine.data.trials import FoldSums, Trial
from sqlmine.objectives.scores import (
    Bounds,
    Scores,
    Validation,
    Verdict,
    across_periods,
    next_period_margin,
    no_test_rows,
    pooled_reliance,
    ranking_estimate,
    widened,
)

LEAST_CHANCE = 1e-6
"""In the log loss, a class that a model rules out counts as so likely."""
ERRORS_SAVED = 0.1
"""A model that saves less than this share of the commonest class's errors can at best rank risk."""


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix: how often each class was taken for each."""

    classes: tuple[str, ...]
    cells: tuple[tuple[float, ...], ...]
    """Rows by their weights: `cells[actual][predicted]`."""

    @property
    def total(self) -> float:
        """The weight of all the rows."""
        return sum(map(sum, self.cells))

    @property
    def accuracy(self) -> float:
        """The share of the rows whose class was predicted."""
        return sum(row[label] for label, row in enumerate(self.cells)) / self.total

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return max(map(sum, self.cells)) / self.total

    @property
    def rarest(self) -> int:
        """The rarest of the classes that occur."""
        sizes = {label: sum(row) for label, row in enumerate(self.cells) if any(row)}
        return min(reversed(sizes), key=sizes.__getitem__)

    def recall(self, label: int) -> float | None:
        """The share of a class that was found, or None if it has no rows."""
        actual = sum(self.cells[label])
        return self.cells[label][label] / actual if actual else None

    def precision(self, label: int) -> float | None:
        """The share of a class's predictions that were right, or None if there were none."""
        predicted = sum(row[label] for row in self.cells)
        return self.cells[label][label] / predicted if predicted else None


class TestedParts(NamedTuple):
    """The parts of one model, with the rows that tested each."""

    predictions: Sequence[int]
    probabilities: Floats
    weights: Floats
    """Both have the shape (parts, classes)."""


@dataclass(frozen=True, kw_only=True)
class ClassScores(Scores):
    """How well a model predicted classes."""

    confusion: Confusion
    top_tenth_lift: float | None
    """The lift of one class, in the tenth of the rows with the highest risk of it. None if no row has it."""

    @property
    def accuracy(self) -> float:
        """The share of the rows whose class was predicted."""
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return self.confusion.majority


@dataclass(frozen=True, kw_only=True)
class ClassValidation(Validation, ClassScores):
    """How well a model predicted classes on unseen rows."""

    top_tenth_lift: float
    lift_class: str | None = None
    """The class that `top_tenth_lift` is of, if not the rarest."""
    accuracy_interval: Bounds
    accuracy_by_row: float | None = None
    """What folds that ignored `group_by` would have reported. Only results of format 8 and before have it."""

    @property
    def lift_label(self) -> int:
        """The class that `top_tenth_lift` is of."""
        confusion = self.confusion
        return confusion.rarest if self.lift_class is None else confusion.classes.index(self.lift_class)

    def __str__(self) -> str:
        return f"{self.verdict}, accuracy {self.accuracy:.1%}"


def class_scores(
    classes: tuple[str, ...], models: Sequence[TestedParts], label: int | None = None, unit: float = 1.0
) -> ClassScores:
    """Pool the test rows of some models. The lift is of the class `label`, by default the rarest.

    `unit` is how many rows a weight of 1 counts as.
    """
    cells = _confusion_cells(len(classes), models)
    confusion = Confusion(classes, tuple(map(tuple, (cells * unit).tolist())))
    label = confusion.rarest if label is None else label
    lift = _top_tenth_lift(models, label) if cells[label].any() else None
    return ClassScores(confusion=confusion, top_tenth_lift=lift)


def _top_tenth_lift(models: Sequence[TestedParts], label: int) -> float:
    """Scores are compared only within a model, since each has a base rate of its own."""
    top = sum(in_top(TOP_SHARE, model.probabilities, model.weights, label) for model in models)
    return top / (TOP_SHARE * float(sum(model.weights[:, label].sum() for model in models)))


def _confusion_cells(classes: int, models: Sequence[TestedParts]) -> Floats:
    by_prediction = np.zeros((classes, classes))
    for model in models:
        np.add.at(by_prediction, list(model.predictions), model.weights)
    return np.ascontiguousarray(by_prediction.T)


def validate_classes(
    plan: FoldPlan, trials: Sequence[Trial], dataset: Dataset, positive: str | None = None
) -> ClassValidation | None:
    """The pooled scores of the plan's trials. The lift is of `positive`, by default the rarest class."""
    if not trials:
        return None

    def tested(sums_of: Callable[[FoldSums], Integers]) -> list[TestedParts]:
        return [
            TestedParts(
                [part.prediction for part in trial.parts],
                trial.probabilities,
                np.array([sums_of(part.fold_sums) for part in trial.parts], float),
            )
            for trial in trials
        ]

    models = tested(lambda sums: sums.test)
    if not any(model.weights.any() for model in models):
        raise no_test_rows()
    scores = class_scores(dataset.classes, models, unit=dataset.unit)
    rarest = scores.confusion.rarest
    label = rarest if positive is None else dataset.classes.index(positive)
    if not any(scores.confusion.cells[label]):
        label = rarest
    lift, rarest_lift = (_top_tenth_lift(models, of) for of in (label, rarest))
    reliance = pooled_reliance(trial.reliance for trial in trials)
    by_cases = tested(lambda sums: sums.test_cases)
    case = dataset.capped(dataset.class_target).unit / plan.design_effect(reliance)
    independent = _confusion_cells(len(dataset.classes), by_cases) * case
    area = ranking_estimate(_ranked(models), independent.sum(axis=1))
    likelihood_ratio = case * sum(_log_likelihood_ratio(model, dataset.expansion) for model in by_cases)
    is_real = likelihood_ratio > ANY_PATTERN_NATS or area.low > 0.5
    # Of two classes, the rates are of no use unless the riskiest rows do have more of the rarer.
    ranks = is_real and (len(dataset.classes) > 2 or rarest_lift > 1)
    verdict = Verdict.RANKS if ranks else Verdict.GUESSES
    if _beats_majority(independent, dataset.expansion / np.max(dataset.expansion)):
        verdict = Verdict.PREDICTS
    periods = [period for period in plan.by_period(models) if any(model.weights.any() for model in period)]
    margin = next_period_margin([class_scores(dataset.classes, period).accuracy for period in periods])
    return ClassValidation(
        method=plan.description,
        confusion=scores.confusion,
        mean_leaves=sum(trial.size for trial in trials) / len(trials),
        group_by=plan.group_by,
        is_forward=plan.is_forward,
        accuracy_interval=widened(
            *_wilson(scores.accuracy, float(independent.sum())), scores.accuracy, margin
        ),
        auc=across_periods(area, map(_ranked, periods)),
        top_tenth_lift=round(lift, 9),
        verdict=verdict,
        lift_class=None if label == rarest else dataset.classes[label],
    )


def _ranked(models: Sequence[TestedParts]) -> list[tuple[Floats, Floats]]:
    return [(model.probabilities, model.weights) for model in models]


def _log_likelihood_ratio(model: TestedParts, expansion: Floats | float) -> float:
    """How much likelier a model makes its test rows than their own class rates do, in nats.

    Following the level of the past is no insight. `expansion` undoes a sample's favour for rare classes.
    """
    rows = model.weights.sum(axis=0)
    as_sampled = model.probabilities / expansion
    chances = np.maximum(as_sampled / as_sampled.sum(axis=1, keepdims=True), LEAST_CHANCE)
    return float(log_loss(rows / (rows.sum() or 1), rows) - log_loss(chances, model.weights).sum())


def _wilson(share: float, rows: float) -> Bounds:
    z = SCORE_STANDARD_ERRORS
    centre = share + z**2 / (2 * rows)
    spread = z * math.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2))
    scale = 1 + z**2 / rows
    return Bounds(abs(round((centre - spread) / scale, 12)), round((centre + spread) / scale, 12))


def _beats_majority(cells: Floats, weights: Floats | float) -> bool:
    """McNemar's test, on the rows that only the model or only the commonest class gets right.

    `weights` are by class, and below 1 for one that a sample has more than its share of.
    """
    rows = cells.sum(axis=1)
    weights = np.broadcast_to(weights, len(rows))
    sizes = rows * weights
    common = int(sizes.argmax())
    only_one = np.diag(cells).copy()
    only_one[common] -= rows[common]
    saved = float(only_one @ weights)
    error = math.sqrt(abs(only_one) @ weights**2)
    return bool(saved > max(SCORE_STANDARD_ERRORS * error, ERRORS_SAVED * (sizes.sum() - sizes[common])))
