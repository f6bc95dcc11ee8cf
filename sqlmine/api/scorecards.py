"""The method of `scorecard`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlmine.api.amounts import extreme_rows
from sqlmine.api.options import ScorecardOptions
from sqlmine.api.pipeline import Fit, Training, extended_for, mine_extended
from sqlmine.api.predicting import checked_names, jobs_of, predictor_method
from sqlmine.dataset.amounts import AmountTarget
from sqlmine.dataset.dataset import Encodings
from sqlmine.dataset.gradients import Cells, QueriedRows, Response
from sqlmine.dataset.terms import with_slopes
from sqlmine.errors import SqlmineError, find_name
from sqlmine.learn.scorecard.points import Card, rounded_card
from sqlmine.learn.scorecard.proposals import Proposer
from sqlmine.learn.scorecard.search import ScorecardSearch
from sqlmine.learn.scorecard.trials import ClassTrial, amount_trial, class_bands
from sqlmine.learn.words.placement import target_free_placements
from sqlmine.limits import MAX_CLASSES
from sqlmine.profile.roles import ColumnRoles
from sqlmine.profile.summaries import common_values
from sqlmine.results.card_counts import with_counts
from sqlmine.results.models import Model
from sqlmine.results.rules import Outcome, Rule
from sqlmine.results.scorecards import Scorecard, bands_between
from sqlmine.results.selection import Selection
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.sampling import MOST_ROWS
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import Source
from sqlmine.source.working_set import WorkingSet
from sqlmine.validation.amounts import calibrated_widening, validate_amounts
from sqlmine.validation.trials import Job

COUNTED = "The rows of the lines and bands, missing values and dependencies"


def learn_scorecard(
    target: str, options: ScorecardOptions, using: Selection | None, table: Source, working_set: WorkingSet
) -> Model:
    extended = extended_for(table, target, predictor_method(options, using))
    if options.positive is not None and (
        one_against_rest := _one_against_rest(extended, str(options.positive))
    ):
        extended = replace(extended, target=extended.source.expression(one_against_rest))
        options = replace(options, positive="true")
    of_trees = predictor_method(options, using)

    def encode(roles: ColumnRoles) -> Encodings:
        encodings = of_trees.encode(roles)
        if encodings.classes and len(encodings.classes.values) > 2:
            classes = encodings.classes.values
            raise SqlmineError(
                f"A scorecard tells one class from the rest, and {target} has {len(classes):,}."
                f" Name one with --positive, such as {classes[0]}."
            )
        return with_slopes(encodings)

    return mine_extended(
        extended, replace(of_trees, encode=encode, fit=partial(_fit, options, using)), working_set
    )


def _one_against_rest(extended: ExtendedSource, positive: str) -> str | None:
    """A target of two classes, in place of one that has more."""
    target, rows = extended.target, Snapshot.of(extended.source, extended.target).counted()
    assert target is not None
    assert rows.target is not None
    classes = [one.text for one in common_values(rows, [rows.target], MAX_CLASSES + 1)[rows.target]]
    if not 2 < len(classes) <= MAX_CLASSES:
        return None
    operand = target.name if target.is_column and target.name.isidentifier() else target.sql
    return f"{operand} = {rows.engine.dialect.literal(find_name('class', positive, classes), target.type)}"


def _fit(options: ScorecardOptions, using: Selection | None, training: Training) -> Fit:
    dataset, (roles, jobs) = training.dataset, jobs_of(training, using)
    settings: dict[str, Any] = dict(checked_names(options, training))
    if roles.profile.spread:
        amounts = AmountTarget.of(dataset)
        [[weight, total, squares]] = dataset.sums((), target=amounts.target).values.astype(float)
        response = Response(None, total / weight, math.sqrt(max(squares / weight - (total / weight) ** 2, 1)))
        units = (
            amounts.linear.low + amounts.linear.step * response.centre,
            amounts.linear.step * response.scale,
        )
        cards = list(_cards(training, jobs, options, response, units))
        trials = [
            amount_trial(card, dataset, amounts, job.fold_split)
            for card, job in zip(cards, jobs, strict=True)
        ]
        tested = [trial for trial, job in zip(trials, jobs, strict=True) if job.is_tested]
        widening = calibrated_widening(tested)
        bands = zip(bands_between(trials[0].band_ends.tolist()), trials[0].margins(widening), strict=True)
        rules = [
            Rule(at, own, Outcome(0, (), (), forecast=margins)) for at, (own, margins) in enumerate(bands, 1)
        ]
        fit = Fit(Scorecard, roles, validation=validate_amounts(training.plan, tested, widening))
        warnings = tuple(extreme_rows(amounts))
    else:
        [rows] = dataset.sums(()).values
        label = (
            dataset.classes.index(settings["positive"]) if "positive" in settings else int(rows[1] <= rows[0])
        )
        cards, weights = (
            list(_cards(training, jobs, options, Response(label), None)),
            training.class_weights(options),
        )
        scored = [
            ClassTrial(card, dataset, job.fold_split, label, weights)
            for card, job in zip(cards, jobs, strict=True)
        ]
        held_out = [one for one, job in zip(scored, jobs, strict=True) if job.is_tested]
        settings |= {"points_for": dataset.classes[label], "threshold": scored[0].threshold}
        rules, warnings = class_bands(scored[0], held_out), ()
        fit = Fit(Scorecard, roles, trials=[one.trial() for one in held_out], plan=training.plan)
    for name, importance in cards[0].reliance(dataset).items():
        roles = roles.updating(name, importance=importance)
    placements = target_free_placements(dataset)
    lines = tuple(cards[0].lines(dataset, placements))
    own = training.predictor_fields(rules, placements, {name for line in lines for name in line.columns})

    def result(**fields: Any) -> Model:
        return with_counts(
            Scorecard(algorithm="auto", lines=lines, warnings=warnings, **own, **fields), roles.profile
        )

    return replace(fit, result=result, roles=roles, settings=settings, counted_on_all_rows=COUNTED)


def _cards(
    training: Training,
    jobs: Sequence[Job],
    options: ScorecardOptions,
    response: Response,
    units: tuple[float, float] | None,
) -> Iterator[Card]:
    dataset, effect = training.dataset, training.design_effect
    proposer = Proposer(dataset, target_free_placements(dataset))
    # The cells may be as many as the rows. So they are fetched only from a working set of the usual size.
    is_queried = options.in_place or dataset.engine.is_server or dataset.rows > 2 * MOST_ROWS
    cells = None if is_queried else Cells.of(dataset, proposer.levels, response)
    for number, job in enumerate(jobs, 1):
        dataset.engine.observer.progress(f"Learning scorecard {number} of {len(jobs)}")
        rows = (
            cells.training(job.fold_split)
            if cells
            else QueriedRows(dataset, proposer.levels, response, job.fold_split)
        )
        search = ScorecardSearch(
            dataset, rows, proposer, job.features, effect.by_feature(effect.cluster_size), units is not None
        )
        yield rounded_card(dataset, rows, search.best(options.max_lines), units)
