"""The method of `scorecard`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlmine.api.amounts import extreme_rows
from sqlmine.api.options import ScorecardOptions
from sqlmine.api.pipeline import Fit, Method, Training
from sqlmine.api.predicting import checked_positive, jobs_of, method_fitting
from sqlmine.assess.amounts import calibrated_widening, validate_amounts
from sqlmine.base.errors import SqlmineError, find_name
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import common_values
from sqlmine.data.additive import with_slopes
from sqlmine.data.amounts import AmountTarget, with_whole_amounts
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.gradients import QueriedRows, Response, TrainingRows
from sqlmine.data.grouped_rows import GroupedRows
from sqlmine.data.trials import Job, of_tested
from sqlmine.data.words.placement import target_free_placements
from sqlmine.model.card_counts import with_counts
from sqlmine.model.models import Model
from sqlmine.model.rules import Outcome, Rule
from sqlmine.model.scorecards import Scorecard, bands_between
from sqlmine.model.selection import Selection
from sqlmine.search.scorecard.averages import columns_with_nulls
from sqlmine.search.scorecard.excess import fitted_excess
from sqlmine.search.scorecard.points import RoundedModel, Units, rounded_model
from sqlmine.search.scorecard.proposals import Proposer
from sqlmine.search.scorecard.search import Additive, ScorecardSearch
from sqlmine.search.scorecard.trials import ClassTrial, amount_trial, class_bands
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.snapshot import Snapshot

COUNTED = "The rows of the lines and bands, missing values and dependencies"


def scorecard_method(target: str, options: ScorecardOptions, using: Selection | None) -> Method:
    """Make the method of `scorecard`. Of more than two classes, it tells the positive one from the rest."""
    method = _two_class_method(target, options, using)

    def retarget(extended: ExtendedSource) -> tuple[ExtendedSource, Method]:
        condition = _one_against_rest(extended, options)
        if not condition:
            return extended, method
        extended = replace(extended, target=extended.source.expression(condition))
        return extended, _two_class_method(target, replace(options, positive="true"), using)

    return replace(method, retarget=retarget)


def _two_class_method(target: str, options: ScorecardOptions, using: Selection | None) -> Method:
    """The method for a target that has two classes or is an amount."""
    method = method_fitting(partial(_fit, options, using), options, using)

    def encode(roles: ColumnRoles) -> Encodings:
        encodings = method.encode(roles)
        if encodings.classes and len(encodings.classes.values) > 2:
            classes = encodings.classes.values
            raise SqlmineError(
                f"A scorecard tells one class from the rest, and {target} has {len(classes):,}."
                f" Name one with --positive, such as {classes[0]}."
            )
        return with_slopes(with_whole_amounts(encodings) if _has_excess(roles) else encodings)

    return replace(method, encode=encode)


def _has_excess(roles: ColumnRoles) -> bool:
    """Whether the target is an amount whose evidence does not add up to its total."""
    spread = roles.profile.spread
    return bool(spread and (spread.trusted != spread.usual or roles.profile.snapshot.draw_weight))


def _one_against_rest(extended: ExtendedSource, options: ScorecardOptions) -> str | None:
    """The condition that a row has the class --positive, if the target has more than two classes."""
    target = extended.target
    assert target is not None
    if options.positive is None or set(extended.source.named(options.numeric)) & set(target.reads):
        return None
    rows = Snapshot.of(extended.source, target).counted()
    assert rows.target is not None
    classes = [common.text for common in common_values(rows, [rows.target], MAX_CLASSES + 1)[rows.target]]
    if not 2 < len(classes) <= MAX_CLASSES:
        return None
    literal = rows.engine.dialect.literal(find_name("class", str(options.positive), classes), target.type)
    return f"{target.sql} = {literal}"


def _fit(options: ScorecardOptions, using: Selection | None, training: Training) -> Fit:
    dataset = training.dataset
    roles, jobs = jobs_of(training, using)
    fit_target = _fit_amount if roles.profile.spread else _fit_classes
    card, bands, fit = fit_target(training, jobs, options)
    roles = roles.with_importances(card.reliance(dataset))
    placements = target_free_placements(dataset)
    lines = tuple(card.lines(dataset, placements, columns_with_nulls(roles)))
    tested = {name for line in lines for name in line.columns}
    predictor_fields = training.predictor_fields(bands, placements, tested)

    def result(**fields: Any) -> Model:
        model = fit.result(algorithm="auto", lines=lines, **predictor_fields, **fields)
        assert isinstance(model, Scorecard)
        return with_counts(model, roles.profile)

    return replace(fit, result=result, roles=roles, counted_on_all_rows=COUNTED)


def _fit_amount(
    training: Training, jobs: Sequence[Job], options: ScorecardOptions
) -> tuple[RoundedModel, list[Rule], Fit]:
    """Learn the model to store for an amount, with its bands and its validation."""
    dataset = training.dataset
    spread = training.roles.profile.spread
    amounts = AmountTarget.of(dataset)
    settings = checked_positive(options, training)
    cards = list(_amount_cards(training, jobs, options, amounts))
    never_negative = bool(spread and spread.least >= 0)
    trials = [
        amount_trial(card, dataset, amounts, job.fold_split, 0 if never_negative else -math.inf)
        for card, job in zip(cards, jobs, strict=True)
    ]
    tested = of_tested(trials, jobs)
    widening = calibrated_widening(tested)
    pairs = zip(bands_between(trials[0].band_ends.tolist()), trials[0].margins(widening), strict=True)
    bands = [
        Rule(number, conditions, Outcome(0, (), (), forecast=margins))
        for number, (conditions, margins) in enumerate(pairs, 1)
    ]
    fit = Fit(
        partial(Scorecard, warnings=tuple(extreme_rows(amounts))),
        training.roles,
        settings={**settings, "never_negative": never_negative},
        validation=validate_amounts(training.plan, tested, widening),
    )
    return cards[0], bands, fit


def _fit_classes(
    training: Training, jobs: Sequence[Job], options: ScorecardOptions
) -> tuple[RoundedModel, list[Rule], Fit]:
    """Learn the model to store, its bands and its trials. Points favour the positive or rarer class."""
    dataset = training.dataset
    named = checked_positive(options, training)
    [class_rows] = dataset.sums(()).values
    if "positive" in named:
        label = dataset.classes.index(named["positive"])
    else:
        label = int(class_rows[1] <= class_rows[0])
    searched = _searched(training, dataset, jobs, options, Response(label))
    cards = [rounded_model(dataset, rows, model, None) for rows, model in searched]
    scored = [
        ClassTrial(card, dataset, job.fold_split, label, training.class_weights(options))
        for card, job in zip(cards, jobs, strict=True)
    ]
    tested = of_tested(scored, jobs)
    settings = {**named, "points_for": dataset.classes[label], "threshold": scored[0].threshold}
    trials = [class_trial.trial() for class_trial in tested]
    fit = Fit(Scorecard, training.roles, trials=trials, plan=training.plan, settings=settings)
    return cards[0], class_bands(scored[0], tested), fit


def _amount_cards(
    training: Training, jobs: Sequence[Job], options: ScorecardOptions, amounts: AmountTarget
) -> Iterator[RoundedModel]:
    """Lines are chosen by the damped amounts of the sampled rows, and then fitted to the whole amounts."""
    dataset = cases = training.dataset
    if dataset.snapshot.draw_weight:
        cases = replace(dataset, encodings=replace(dataset.encodings, weights=None))
    [[weight, total, squares]] = dataset.sums((), target=amounts.target).values.astype(float)
    mean = total / weight
    deviation = math.sqrt(max(squares / weight - mean**2, 1))
    response = Response(None, mean, deviation)
    step = amounts.linear.step
    units = Units(amounts.linear.low + step * response.centre, step * response.scale)
    for job, (rows, model) in zip(jobs, _searched(training, cases, jobs, options, response), strict=True):
        excess = (
            fitted_excess(dataset, job.fold_split.train, model, units) if _has_excess(training.roles) else 0.0
        )
        yield rounded_model(dataset, rows, model, units, excess)


def _searched(
    training: Training, dataset: Dataset, jobs: Sequence[Job], options: ScorecardOptions, response: Response
) -> Iterator[tuple[TrainingRows, Additive]]:
    """Search once for each job, and give its rows and the model that they give."""
    effects = training.design_effect.by_feature(training.design_effect.cluster_size)
    proposer = Proposer(dataset, target_free_placements(training.dataset))
    is_queried = options.in_place or dataset.engine.is_server or not GroupedRows.can_hold(dataset)
    cells = None if is_queried else GroupedRows.of(dataset, proposer.levels, response)
    for number, job in enumerate(jobs, 1):
        dataset.engine.observer.progress(f"Learning scorecard {number} of {len(jobs)}")
        rows = (
            cells.training(job.fold_split)
            if cells
            else QueriedRows(dataset, proposer.levels, response, job.fold_split)
        )
        search = ScorecardSearch(dataset, rows, proposer, job.features, effects, response.label is None)
        yield rows, search.best(options.max_lines)
