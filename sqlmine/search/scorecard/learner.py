"""Learning a scorecard and testing it, for each objective that has scorecards."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.columns.amounts import Spread
from sqlmine.counting.scorecards import with_counts
from sqlmine.data.additive import with_slopes
from sqlmine.data.amounts import AmountTarget, amount_spread, with_whole_amounts
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.gradients import QueriedRows, TrainingRows
from sqlmine.data.grouped_rows import GroupedRows
from sqlmine.data.trials import Job, of_tested
from sqlmine.data.words.placement import target_free_placements
from sqlmine.model.links import Odds, PointsLink, Total
from sqlmine.model.rules import Rule
from sqlmine.model.scorecards import Scorecard, bands_between
from sqlmine.objectives.amounts.extremes import extreme_rows
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.amounts.outcomes import AmountOutcome
from sqlmine.objectives.amounts.scores import validate_amounts
from sqlmine.objectives.amounts.trials import AmountTrial, calibrated_widening
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.classes.scores import validate_classes
from sqlmine.objectives.objective import Objective, Predicted
from sqlmine.objectives.scores import Validation
from sqlmine.search.scorecard.averages import columns_with_nulls
from sqlmine.search.scorecard.excess import fitted_excess
from sqlmine.search.scorecard.losses import LogLoss, Loss, SquaredLoss, Units
from sqlmine.search.scorecard.points import RoundedModel, rounded_model
from sqlmine.search.scorecard.proposals import Proposer
from sqlmine.search.scorecard.search import Additive, ScorecardSearch
from sqlmine.search.scorecard.trials import ClassTrial, amount_trial, class_bands
from sqlmine.search.training import ClassWeightOption, Learned, Training
from sqlmine.source.snapshot import Snapshot

COUNTED = "The rows of the lines and bands, missing values and dependencies"


@dataclass(frozen=True)
class ScorecardSettings:
    """The options that decide how a scorecard is learned."""

    max_lines: int
    class_weight: ClassWeightOption
    in_place: bool
    positive: str | None
    """The class that points should speak for, as the table spells it."""


@singledispatch
def scorecard_encodings(
    objective: Objective, encodings: Encodings, snapshot: Snapshot, target: str
) -> Encodings:
    """Add the codes that a scorecard needs, or refuse a target that it cannot have."""
    raise NotImplementedError


@singledispatch
def learn_scorecard(
    objective: Objective, training: Training, jobs: Sequence[Job], settings: ScorecardSettings
) -> Learned:
    """Learn the scorecard of the first job, and test those of the jobs that have test rows."""
    raise NotImplementedError


@scorecard_encodings.register
def _class_encodings(objective: Classes, encodings: Encodings, snapshot: Snapshot, target: str) -> Encodings:
    if len(objective.names) > 2:
        raise SqlmineError(
            Message(
                "A scorecard tells one class from the rest, and {target} has {classes:,}."
                " Name one with {option.positive}, such as {example}.",
                target=target,
                classes=len(objective.names),
                example=objective.names[0],
            )
        )
    return with_slopes(encodings)


@learn_scorecard.register
def _class_scorecard(
    objective: Classes, training: Training, jobs: Sequence[Job], settings: ScorecardSettings
) -> Learned:
    """Points favour the positive class, or else the rarer."""
    dataset = training.dataset
    if settings.positive is None:
        [class_rows] = dataset.sums(()).values
        label = int(class_rows[1] <= class_rows[0])
    else:
        label = objective.names.index(settings.positive)
    loss = LogLoss(label)
    cards = [
        rounded_model(dataset, rows, model, loss)
        for rows, model in _searched(training, dataset, jobs, settings, loss)
    ]
    class_weights = training.class_weights(settings.class_weight)
    scored = [
        ClassTrial(card, dataset, job.fold_split, label, class_weights)
        for card, job in zip(cards, jobs, strict=True)
    ]
    tested = of_tested(scored, jobs)
    trials = [trial.trial() for trial in tested]
    if len(cards[0].terms) == 1:  # only the base, of which the lines that the tests found say nothing
        [part] = scored[0].parts.values()
        trials = [trial.as_constant(part.prediction) for trial in trials]
    validation = validate_classes(training.plan, trials, dataset, settings.positive)
    link = Odds(objective, label, scored[0].threshold)
    return _counted(objective, training, cards[0], class_bands(scored[0], tested), link, validation)


@scorecard_encodings.register
def _amount_encodings(objective: Amount, encodings: Encodings, snapshot: Snapshot, target: str) -> Encodings:
    return with_slopes(
        with_whole_amounts(encodings) if _has_excess(amount_spread(encodings), snapshot) else encodings
    )


@learn_scorecard.register
def _amount_scorecard(
    objective: Amount, training: Training, jobs: Sequence[Job], settings: ScorecardSettings
) -> Learned:
    dataset = training.dataset
    amounts = AmountTarget.of(dataset)
    cards = list(_amount_cards(training, jobs, settings, amounts))
    link = Total(is_never_negative=amounts.spread.least >= 0)
    least = 0 if link.is_never_negative else -math.inf
    trials = [
        amount_trial(card, dataset, amounts, job.fold_split, least)
        for card, job in zip(cards, jobs, strict=True)
    ]
    tested: list[AmountTrial] = of_tested(trials, jobs)
    if len(cards[0].terms) == 1:
        tested = [trial.as_constant() for trial in tested]
    widening = calibrated_widening(training.plan, tested)
    pairs = zip(bands_between(trials[0].band_ends.tolist()), trials[0].margins(widening), strict=True)
    bands = [
        Rule(number, conditions, AmountOutcome((), (), forecast=margins))
        for number, (conditions, margins) in enumerate(pairs, 1)
    ]
    learned = _counted(
        objective, training, cards[0], bands, link, validate_amounts(training.plan, tested, widening)
    )
    return replace(learned, warnings=tuple(extreme_rows(amounts)))


def _has_excess(spread: Spread, snapshot: Snapshot) -> bool:
    """Whether the evidence of an amount does not add up to its total."""
    return bool(spread.trusted != spread.usual or snapshot.draw_weight)


def _amount_cards(
    training: Training, jobs: Sequence[Job], settings: ScorecardSettings, amounts: AmountTarget
) -> Iterator[RoundedModel]:
    """Lines are chosen by the damped amounts of the sampled rows, and then fitted to the whole amounts."""
    dataset = cases = training.dataset
    if dataset.snapshot.draw_weight:
        cases = replace(dataset, encodings=replace(dataset.encodings, weights=None))
    [[weight, total, squares]] = dataset.sums((), target=amounts.target).values.astype(float)
    mean = total / weight
    deviation = math.sqrt(max(squares / weight - mean**2, 1))
    step = amounts.linear.step
    loss = SquaredLoss(mean, deviation, Units(amounts.linear.low + step * mean, step * deviation))
    has_excess = _has_excess(amounts.spread, dataset.snapshot)
    for job, (rows, model) in zip(jobs, _searched(training, cases, jobs, settings, loss), strict=True):
        excess = fitted_excess(dataset, job.fold_split.train, model, loss.units) if has_excess else 0.0
        yield rounded_model(dataset, rows, model, loss, excess)


def _searched(
    training: Training, dataset: Dataset, jobs: Sequence[Job], settings: ScorecardSettings, loss: Loss
) -> Iterator[tuple[TrainingRows, Additive]]:
    """Search once for each job, and give its rows and the model that they give."""
    effects = training.design_effect.by_feature()
    proposer = Proposer(dataset, target_free_placements(training.dataset))
    is_queried = settings.in_place or dataset.engine.is_server or not GroupedRows.can_hold(dataset)
    cells = None if is_queried else GroupedRows.of(dataset, proposer.levels, loss)
    for number, job in enumerate(jobs, 1):
        training.progress(f"Learning scorecard {number} of {len(jobs)}")
        rows = (
            cells.training(job.fold_split)
            if cells
            else QueriedRows(dataset, proposer.levels, loss, job.fold_split)
        )
        search = ScorecardSearch(dataset, rows, proposer, job.features, effects, loss)
        yield rows, search.best(settings.max_lines)


def _counted(
    objective: Predicted[Any],
    training: Training,
    card: RoundedModel,
    bands: Sequence[Rule],
    link: PointsLink,
    validation: Validation | None,
) -> Learned:
    """The scorecard over the source's own values, with the rows of its lines and bands."""
    dataset = training.dataset
    roles = training.roles.with_importances(card.reliance(dataset))
    placements = target_free_placements(dataset)
    lines = tuple(card.lines(dataset, placements, columns_with_nulls(roles)))
    structure = with_counts(Scorecard(tuple(bands), lines, link), objective, roles.profile)
    return Learned(objective, structure, "auto", placements, roles, validation, COUNTED)
