"""The flow that every verb follows, from a table to a result. A verb supplies only its `Method`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlmine.api.options import LearnOptions, ProfileOptions
from sqlmine.dataset.building import build_dataset
from sqlmine.dataset.dataset import Dataset, Encodings
from sqlmine.errors import SqlmineError
from sqlmine.learn.class_weights import ClassWeights, read_class_weights
from sqlmine.learn.decoding import scales_of
from sqlmine.learn.levels import level_counts
from sqlmine.learn.summaries import summarise_columns
from sqlmine.learn.tree.algorithms import ALGORITHMS
from sqlmine.learn.tree.design_effect import DesignEffect
from sqlmine.learn.tree.grower import TreeLearner, TreeLimits
from sqlmine.learn.words.placement import Placements
from sqlmine.profile.assignment import RoleSettings, assign_roles
from sqlmine.profile.audit import audit
from sqlmine.profile.profiling import Profile, ProfileSettings, profile_source
from sqlmine.profile.roles import ColumnRoles
from sqlmine.results.models import Model
from sqlmine.results.predictors import Predictor
from sqlmine.results.rules import Rule
from sqlmine.results.scores import AmountValidation, Validation
from sqlmine.source.derived import ChildAggregates, Computed
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.extension import SourceSettings, extend_source
from sqlmine.source.sampling import MetricParts
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import OWN_PREFIX, Source
from sqlmine.source.working_set import SearchSettings, WorkingSet
from sqlmine.validation.plans import FoldPlan, FoldSettings, plan_folds
from sqlmine.validation.trials import Trial
from sqlmine.validation.verdicts import validate

MOST_NAMED = 12


@dataclass(frozen=True)
class Training:
    """What a method learns from."""

    roles: ColumnRoles
    plan: FoldPlan
    dataset: Dataset

    def class_weights(self, options: LearnOptions) -> ClassWeights:
        return read_class_weights(options.class_weight, self.dataset.classes)

    def tree_learner(self, options: LearnOptions) -> TreeLearner:
        algorithm = ALGORITHMS[options.algorithm]
        criterion = algorithm.criterion(self.class_weights(options))
        limits = options.pick(TreeLimits, many_values=options.many_values or self.roles.many_values)
        effect = self.design_effect if algorithm.uses_design_effect else None
        return TreeLearner(algorithm, self.dataset.class_target, criterion, limits, effect)

    @property
    def design_effect(self) -> DesignEffect:
        # In a backtest the same rows are scored again, so what sets them apart is worth learning.
        recurs = self.roles.profile.extended.backtest and not self.plan.group_by
        clustering = None if recurs else self.roles.evidence.clustering
        return DesignEffect.of(self.dataset.names, clustering, self.plan.weights_design_effect)

    def predictor_fields(
        self, rules: Sequence[Rule], placements: Placements, tested: Collection[str] | None = None
    ) -> dict[str, Any]:
        """`tested` are the columns that the model reads, if not those of the rules."""
        if tested is None:
            tested = {condition.column for rule in rules for condition in rule.conditions}
        return {
            "classes": () if self.roles.profile.spread else self.dataset.classes,
            "rules": rules,
            "scales": scales_of(placements),
            "summaries": summarise_columns(self.dataset, placements, tested),
        }

    def ignored_words(self, options: LearnOptions) -> list[str]:
        """A note for each column whose words the algorithm cannot place."""
        mixed = self.roles.profile.mixed if ALGORITHMS[options.algorithm].words is None else {}
        return [
            f"This algorithm counts the words in {name} as missing. The default places them."
            for name in dict.fromkeys(self.dataset.names)
            if name in mixed and mixed[name].numbers.present and mixed[name].terms
        ]


@dataclass(frozen=True)
class Fit:
    """What a method found."""

    result: Callable[..., Model]
    """The result's constructor, with the method's fields bound. `mine` adds the common ones."""
    roles: ColumnRoles
    """The roles, with whatever the method dropped or measured."""
    notes: Sequence[str] = ()
    trials: Sequence[Trial] = ()
    plan: FoldPlan = field(default_factory=FoldPlan)
    """The plan that the trials followed."""
    trials_by_row: Sequence[Trial] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Stored beside the options."""
    counted_on_all_rows: str = "Missing values and dependencies"
    """What is exact even if a sample was searched."""
    validation: AmountValidation | None = None
    """For an amount, in place of `trials`."""


@dataclass(frozen=True)
class Method:
    """What a verb adds to the flow."""

    options: ProfileOptions
    encode: Callable[[ColumnRoles], Encodings]
    fit: Callable[[Training], Fit]
    folds: FoldSettings | None = None
    """None if the method needs neither folds nor the test for clustering."""
    always_stores: bool = False
    audits: bool = False
    needs_classes: bool = True
    """False for `fds`: the target may be any column, and no columns are derived automatically."""
    takes_amounts: bool = False
    counts_all_values: bool = False
    drops_keys: bool = False
    needs_all_rows: bool = False
    """Whether a sample will not do, whatever the options say."""
    needs_in_place: bool = False
    """Whether it must run in the source's engine, whatever the options say."""
    metric: MetricParts | None = None
    """By which to draw a sample, if the target is not what is measured."""


def mine(table: Source, target: str | None, method: Method, working_set: WorkingSet) -> Model:
    """Call inside `working_set`, or for a search in place inside the workspace of the table's engine."""
    return mine_extended(extended_for(table, target, method), method, working_set)


def extended_for(table: Source, target: str | None, method: Method) -> ExtendedSource:
    settings = method.options.pick(
        SourceSettings, no_derive=method.options.no_derive or not method.needs_classes
    )
    return extend_source(table, target, settings)


def mine_extended(source: ExtendedSource, method: Method, working_set: WorkingSet) -> Model:
    snapshot = working_set.snapshot(source, _search_settings(method, source))
    profile = profile_source(source, snapshot, _profile_settings(method, source))
    roles = assign_roles(profile, method.options.pick(RoleSettings, drops_keys=method.drops_keys))
    plan = plan_folds(roles, method.folds) if method.folds else FoldPlan()
    encodings = method.encode(roles)
    dataset = build_dataset(profile.snapshot, encodings, plan.folds, roles.evidence.clustering)
    audited = audit(roles, level_counts(dataset), dataset.classes) if method.audits else roles
    fit = method.fit(Training(audited, plan, dataset))
    validation = fit.validation or validate(fit.plan, fit.trials, dataset, fit.trials_by_row)
    model = _result(fit, plan, validation, method.options, working_set.notes(snapshot))
    return _without_unneeded_columns(model, roles)


def _is_amount(method: Method, extended: ExtendedSource) -> bool | None:
    """Whether the target is one. None if its values decide."""
    source, target, options = extended.source, extended.target, method.options
    if not (target and target.type.is_number) or set(source.named(options.nominal)) & set(target.reads):
        return False
    if extended.backtest and target.is_column and method.takes_amounts:  # a count or total, however small
        return True
    if not set(source.named(options.numeric)) & set(target.reads):
        return None if method.takes_amounts else False
    if method.always_stores and not method.takes_amounts:
        raise SqlmineError(f"--numeric makes {target.name} an amount, and this method needs classes.")
    return method.takes_amounts


def _profile_settings(method: Method, source: ExtendedSource) -> ProfileSettings:
    return method.options.pick(
        ProfileSettings,
        counts_all_values=method.counts_all_values or method.options.selection == "published",
        needs_classes=method.needs_classes,
        is_amount=_is_amount(method, source),
    )


def _search_settings(method: Method, source: ExtendedSource) -> SearchSettings:
    options = method.options
    # A few heavy rows may carry most of the weight, and a sample would miss them.
    is_weighted = isinstance(options, LearnOptions) and options.weight is not None
    return options.pick(
        SearchSettings,
        exact=options.exact or method.needs_all_rows or is_weighted,
        in_place=options.in_place or method.needs_in_place,
        excluded=options.pick(RoleSettings).only_excluded(source.source),
        unused=_unused_columns(method, source),
        metric=method.metric,
        is_amount=_is_amount(method, source),
    )


def _unused_columns(method: Method, extended: ExtendedSource) -> frozenset[str]:
    """The columns that the user leaves out, and that nothing else asks for."""
    options, source = method.options, extended.source
    needed = {*source.named(options.numeric), *(extended.target.reads if extended.target else ())}
    needed.update(name for name in extended.recipe.adds if name.startswith(OWN_PREFIX))
    if extended.backtest and extended.probes:
        needed.update(extended.backtest.reads, extended.probes.totals)
    return frozenset(options.pick(RoleSettings).left_out(source) - needed)


def _result(
    fit: Fit,
    plan: FoldPlan,
    validation: Validation | AmountValidation | None,
    options: ProfileOptions,
    notes: Sequence[str],
) -> Model:
    profile = fit.roles.profile
    has_dates = any(one.type.is_moment for one in profile.source.columns)
    zones = (
        one.zone for one in profile.extended.recipe.additions if isinstance(one, Computed | ChildAggregates)
    )
    zone = next(filter(None, zones), None) or (profile.source.zone_for(None) if has_dates else None)
    all_rows = profile.snapshot.all_rows
    source, table, target = profile.source, profile.extended.original.table, profile.target
    return fit.result(
        source=source.name,
        source_table=table.path if table else None,
        source_query=None if table else profile.extended.original.sql,
        source_sql=source.sql,
        time_zone=zone,
        recipe=profile.extended.recipe,
        backtest=profile.extended.backtest,
        dialect=source.engine.dialect.name,
        target=target.name if target else None,
        target_type=target.type if target else None,
        row_count=all_rows.rows,
        skipped_rows=all_rows.skipped_rows,
        settings={**options.changed(), **_found_settings(profile), **fit.settings},
        columns=fit.roles.with_exact_counts(),
        dependencies=fit.roles.dependencies,
        validation=validation,
        notes=(
            *source.remarks.notes,
            *profile.extended.notes,
            *fit.roles.notes,
            *plan.notes,
            *fit.notes,
            *_sample_note(profile.snapshot, fit),
            *notes,
        ),
    )


def _some_of(names: Sequence[str]) -> str:
    more = f", and {len(names) - MOST_NAMED:,} more, which `profile` lists" * (len(names) > MOST_NAMED)
    return ", ".join(names[:MOST_NAMED]) + more


def _sample_note(snapshot: Snapshot, fit: Fit) -> list[str]:
    if snapshot.population is None or snapshot.expansion == 1:
        return []
    favoured = "the rows far from the mean" if snapshot.favours_far_rows else "the rare classes"
    drawn = f", with more than their share of {favoured}" if snapshot.draw_weight else ""
    return [
        f"{snapshot.rows:,} of the {snapshot.population.rows:,} rows were searched: a sample{drawn}."
        f" {fit.counted_on_all_rows} are counted on all rows. Other figures are the sample's;"
        " --exact searches all rows."
    ]


def _found_settings(profile: Profile) -> dict[str, Any]:
    """What was settled without the user's word, and matters after the run."""
    found = {
        "weight_kind": profile.weighting and profile.weighting.kind,
        "searched_rows": profile.snapshot.expansion > 1 and profile.snapshot.rows,
        "needs_cutoff": list(profile.extended.needs_cutoff),
    }
    return {name: value for name, value in found.items() if value}


def _without_unneeded_columns(model: Model, roles: ColumnRoles) -> Model:
    """Forget what was derived unasked and is not needed, so that the model's SQL stays plain."""
    extended = roles.profile.extended
    needed = model.tested_columns if isinstance(model, Predictor) else [one.name for one in roles.kept]
    unneeded = extended.automatic - {*needed, *(one.name for one in model.columns if one.warning)}
    columns = tuple(one for one in model.columns if one.name not in unneeded)
    filtering = extended.backtest.reads if extended.backtest else []
    recipe = model.recipe.leading_to([*(one.name for one in columns), *filtering], present=())
    tried = [one.name for one in model.columns if one.name in unneeded and one.used]
    notes = [f"Derived and tried, but not needed: {_some_of(tried)}."] if tried else []
    source_sql = extended.sql_with(recipe)
    return replace(model, columns=columns, recipe=recipe, source_sql=source_sql, notes=(*model.notes, *notes))
