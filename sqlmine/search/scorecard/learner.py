"""Learning a scorecard and testing it, for each objective that has scorecards."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.columns.amounts import Spread
from sqlmine.counting.scorecards import with_counts
from sqlmine.data.additive import Basis
from sqlmine.data.amounts import AmountTarget, amount_spread, with_whole_amounts
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.gradients import AdditiveRows, QueriedRows
from sqlmine.data.grouped_rows import GroupedRows
from sqlmine.data.least_squares import LeastSquares
from sqlmine.data.trials import Job, of_tested, with_choosing_jobs
from sqlmine.data.words.placement import target_free_placements
from sqlmine.model.links import Odds, PointsLink, Product, Total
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
from sqlmine.search.scorecard.choice import CardChooser, adding_or_multiplying
from sqlmine.search.scorecard.directions import Directions
from sqlmine.search.scorecard.excess import with_excess
from sqlmine.search.scorecard.growth import Card, Limits, offsetting
from sqlmine.search.scorecard.lines import LineWriter
from sqlmine.search.scorecard.losses import LogLoss, Loss, PointScale, ProductLoss, SumLoss
from sqlmine.search.scorecard.points import DIGITS, DIGITS_WITH_EXCESS, RoundedCard, in_points, rounded_card
from sqlmine.search.scorecard.proposals import FeatureLevels
from sqlmine.search.scorecard.shapes import Shapes
from sqlmine.search.scorecard.trials import ClassTrial, class_bands, tested_amounts
from sqlmine.search.training import ClassWeightOption, Learned, Training
from sqlmine.source.snapshot import Field, Snapshot

COUNTED = "The rows of the lines and bands, missing values and dependencies"


@dataclass(frozen=True)
class ScorecardSettings:
    """The options that decide how a scorecard is learned."""

    max_lines: int
    max_pairs: int
    effects: str
    class_weight: ClassWeightOption
    in_place: bool
    positive: str | None
    """The class that points should speak for, as the table spells it."""
    directions: Mapping[str, int]
    """1 for a column whose points must never fall as it rises, and -1 for the opposite."""
    summed: Field | None
    """The column whose total each band gets."""


@singledispatch
def with_target_codes(
    objective: Objective, encodings: Encodings, snapshot: Snapshot, target: str
) -> Encodings:
    """Add the codes of the target that a scorecard needs, or refuse a target that it cannot have."""
    raise NotImplementedError


@singledispatch
def learn_scorecard(
    objective: Objective, training: Training, jobs: Sequence[Job], settings: ScorecardSettings
) -> Learned:
    """Learn the scorecard of the first job, and test those of the jobs that have test rows."""
    raise NotImplementedError


@with_target_codes.register
def _class_codes(objective: Classes, encodings: Encodings, snapshot: Snapshot, target: str) -> Encodings:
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
    return encodings


@learn_scorecard.register
def _class_scorecard(
    objective: Classes, training: Training, jobs: Sequence[Job], settings: ScorecardSettings
) -> Learned:
    """Points favour the positive class, or else the rarer."""
    dataset = training.dataset
    if settings.effects != "auto":
        raise SqlmineError(Message("{option.effects} is for amounts. The points of classes always add."))
    if settings.positive is None:
        [class_rows] = dataset.sums(()).values
        label = int(class_rows[1] <= class_rows[0])
    else:
        label = objective.names.index(settings.positive)
    [chooser] = _choosers(training, dataset, jobs, settings, [LogLoss(label)])
    found = list(_found_cards(chooser, jobs, whole_amounts=None))
    class_weights = training.class_weights(settings.class_weight)
    scored = [
        ClassTrial(card, job.fold_split, label, class_weights)
        for (_, card), job in zip(found, jobs, strict=True)
    ]
    tested = of_tested(scored, jobs)
    trials = [trial.trial() for trial in tested]
    grown, card = found[0]
    if not card.size:  # the lines that the tests found say nothing about this one
        [part] = scored[0].parts.values()
        trials = [trial.as_constant(part.prediction) for trial in trials]
    validation = validate_classes(training.plan, trials, dataset, settings.positive)
    link = Odds(objective, label, scored[0].threshold)
    learned = _counted(objective, training, card, class_bands(scored[0], tested), link, validation, settings)
    return replace(learned, notes=_notes(grown, card, settings))


@with_target_codes.register
def _amount_codes(objective: Amount, encodings: Encodings, snapshot: Snapshot, target: str) -> Encodings:
    return with_whole_amounts(encodings) if _has_excess(amount_spread(encodings), snapshot) else encodings


@learn_scorecard.register
def _amount_scorecard(
    objective: Amount, training: Training, jobs: Sequence[Job], settings: ScorecardSettings
) -> Learned:
    """Lines are chosen by the damped amounts of the sampled rows, and then fitted to the whole amounts."""
    dataset = cases = training.dataset
    if dataset.snapshot.draw_weight:
        cases = replace(dataset, encodings=replace(dataset.encodings, weights=None))
    amounts = AmountTarget.of(dataset)
    choosers = _choosers(training, cases, jobs, settings, _amount_losses(dataset, amounts, settings.effects))
    chooser = adding_or_multiplying(*choosers) if len(choosers) > 1 else choosers[0]
    has_excess = _has_excess(amounts.spread, dataset.snapshot)
    found = list(_found_cards(chooser, jobs, whole_amounts=dataset if has_excess else None))
    link = Product() if chooser.loss.multiplies else Total(is_never_negative=amounts.spread.least >= 0)
    cards, trials = zip(
        *(
            tested_amounts(card, link, amounts, job.fold_split)
            for (_, card), job in zip(found, jobs, strict=True)
        ),
        strict=True,
    )
    tested: list[AmountTrial] = of_tested(trials, jobs)
    if not cards[0].size:
        tested = [trial.as_constant() for trial in tested]
    widening = calibrated_widening(training.plan, tested)
    pairs = zip(
        bands_between(trials[0].band_ends.tolist(), link.banded), trials[0].margins(widening), strict=True
    )
    bands = [
        Rule(number, conditions, AmountOutcome((), (), forecast=margins))
        for number, (conditions, margins) in enumerate(pairs, 1)
    ]
    validation = validate_amounts(training.plan, tested, widening)
    learned = _counted(objective, training, cards[0], bands, link, validation, settings)
    return replace(learned, notes=_notes(*found[0], settings), warnings=tuple(extreme_rows(amounts)))


def _has_excess(spread: Spread, snapshot: Snapshot) -> bool:
    """Whether the evidence of an amount does not add up to its total."""
    return bool(spread.trusted != spread.usual or snapshot.draw_weight)


def _amount_losses(dataset: Dataset, amounts: AmountTarget, effects: str) -> list[Loss]:
    """The loss of effects that add and that of effects that multiply, as far as each may be tried."""
    [[weight, total, squares]] = dataset.sums((), target=amounts.target).values.astype(float)
    centre = total / weight
    deviation = math.sqrt(max(squares / weight - centre**2, 1))
    low, step = amounts.linear.low, amounts.linear.step
    mean = low + step * centre
    is_positive = amounts.spread.least >= 0 and min(mean, step) > 0
    zero = -low / step if is_positive else None
    adding = SumLoss(centre, deviation, zero, PointScale(mean, step * deviation))
    if effects == "multiply" and not is_positive:
        raise SqlmineError(
            Message(
                "{option.effects} multiply needs an amount that is never negative,"
                " and {target} goes down to {least:g}.",
                target=amounts.linear.field.name,
                least=amounts.spread.least,
            )
        )
    if effects == "add" or not is_positive:
        return [adding]
    multiplying = ProductLoss(centre, deviation, zero, PointScale(math.log(mean), 1.0))
    return [multiplying] if effects == "multiply" else [adding, multiplying]


def _choosers(
    training: Training,
    cases: Dataset,
    jobs: Sequence[Job],
    settings: ScorecardSettings,
    losses: Sequence[Loss],
) -> list[CardChooser]:
    """A chooser for each loss. They share the rows of `cases`, which is the dataset as evidence."""
    basis = Basis.of(cases, target_free_placements(cases))
    rows: AdditiveRows = QueriedRows(basis)
    if GroupedRows.can_hold(cases) and not (settings.in_place or cases.engine.is_server):
        rows = GroupedRows.of(basis, losses[0].key(cases))
    feature_levels = FeatureLevels(Shapes(basis, training.design_effect.by_feature()))
    stated = {
        feature: settings.directions[name]
        for feature, name in enumerate(cases.names)
        if name in settings.directions
    }
    inputs = [frozenset(training.roles.profile.extended.inputs([name])) for name in cases.names]
    limits = Limits(settings.max_lines, settings.max_pairs, Directions(feature_levels.shapes, stated), inputs)
    all_jobs = with_choosing_jobs(jobs, training.plan.choosing_splits)
    return [CardChooser(rows, loss, feature_levels, all_jobs, limits, training.progress) for loss in losses]


def _found_cards(
    chooser: CardChooser, jobs: Sequence[Job], whole_amounts: Dataset | None
) -> Iterator[tuple[Card, RoundedCard]]:
    """Each job's card as it was grown, and rounded. Its points are fitted to any `whole_amounts`."""
    loss, shapes = chooser.loss, chooser.feature_levels.shapes
    basis = replace(shapes.basis, dataset=whole_amounts) if whole_amounts else shapes.basis
    for job, chosen in zip(jobs, chooser.chosen(), strict=False):
        grower = chooser.grower(job)
        card = grower.finished(chosen)
        points = in_points(card.model, loss)
        if whole_amounts:
            sums = LeastSquares(basis, job.fold_split.train, points.terms, loss.multiplies)
            points = with_excess(points, sums, loss, card.directions)
        digits = DIGITS_WITH_EXCESS if whole_amounts else DIGITS
        yield card, replace(rounded_card(card.model, points, grower.rows, loss, shapes, digits), basis=basis)


def _notes(grown: Card, card: RoundedCard, settings: ScorecardSettings) -> list[str]:
    """Notes on each two columns whose points largely cancel, and on stated directions that gave no line."""
    names = card.basis.dataset.names
    columns = (sorted(names[features[0]] for features in lines) for lines in offsetting(grown.fit))
    offsets = {tuple(pair) for pair in columns if len(pair) == 2 and card.reliance.keys() >= set(pair)}
    notes = [
        f"{' and '.join(pair)} move together, and their points partly cancel." for pair in sorted(offsets)
    ]
    if unused := [name for name in settings.directions if name not in card.reliance]:
        notes.append(f"No effect in the stated direction is worth a line: {', '.join(unused)}.")
    return notes


def _counted(
    objective: Predicted[Any],
    training: Training,
    card: RoundedCard,
    bands: Sequence[Rule],
    link: PointsLink,
    validation: Validation | None,
    settings: ScorecardSettings,
) -> Learned:
    """The scorecard over the source's own values, with the rows of its lines and bands."""
    roles = training.roles.with_importances(card.reliance)
    uncounted = Scorecard(tuple(bands), tuple(LineWriter(card, roles).lines()), link)
    structure = with_counts(uncounted, objective, roles.profile, settings.summed)
    return Learned(objective, structure, "auto", card.basis.placements, roles, validation, COUNTED)
