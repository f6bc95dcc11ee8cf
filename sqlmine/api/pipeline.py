"""The flow that every verb follows, from a table to a result. A verb supplies only its `Method`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, TypedDict

from sqlmine.api.options import Settings, VerbOptions
from sqlmine.base.messages import flag
from sqlmine.columns.assignment import RoleSettings, assign_roles
from sqlmine.columns.audit import audit
from sqlmine.columns.profiling import Profile, ProfileSettings, profile_source
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.building import build_dataset
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.levels import level_counts
from sqlmine.data.plans import FoldPlan, FoldSettings, plan_folds
from sqlmine.engines import Reader
from sqlmine.model.models import Model
from sqlmine.objectives.objective import Objective
from sqlmine.observer import Progress
from sqlmine.search.training import Training
from sqlmine.source.derived import ChildAggregates, Computed
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.extension import SourceSettings, extend_source
from sqlmine.source.features.within_rows import with_row_features
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import OWN_PREFIX, Source
from sqlmine.source.working_set import SearchSettings, WorkingSet
from sqlmine.store.store import Store

MOST_NAMED = 12
"""The most columns that a note lists."""


@dataclass(frozen=True)
class Request:
    """What a verb is asked about, and where. With its options, this is all that it makes its method from."""

    table: str | None
    target: str | None
    engine: Reader
    store: Store
    progress: Progress


@dataclass(frozen=True)
class Fit:
    """What a method found."""

    result: Callable[..., Model]
    """The result's constructor, with the method's fields bound. `mine` adds the common ones."""
    roles: ColumnRoles
    """The roles, with whatever the method dropped or measured."""
    notes: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What is stored beside the options."""
    counted_on_all_rows: str = "Missing values and dependencies"
    """What is exact even if a sample was searched."""
    coded_rows: int = 0
    """The number of rows whose codes and amounts the method fetched."""


class Overrides(TypedDict, total=False):
    """Settings that a method fixes, whatever the options say. Each goes to the steps that have it."""

    join: bool
    key: Sequence[str]
    no_derive: bool
    exact: bool
    exact_up_to: int
    needs_duckdb: bool
    in_place: bool
    counts_all_values: bool
    include: Sequence[str]
    numeric: Sequence[str]
    selection: str
    drops_keys: bool


@dataclass(frozen=True)
class Method:
    """What a verb adds to the flow."""

    options: VerbOptions
    objective: Callable[[ExtendedSource, RoleSettings], Objective]
    """Says what the target is, given the source and what the user states of its columns."""
    encode: Callable[[ColumnRoles, Objective], Encodings]
    """Chooses how the kept columns become small integers."""
    fit: Callable[[Training], Fit]
    folds: FoldSettings | None = None
    """None if the method needs neither folds nor the test for clustering."""
    overrides: Overrides = field(default_factory=Overrides)
    retarget: "Callable[[ExtendedSource], tuple[ExtendedSource, Method]] | None" = None
    """Before the snapshot: gives the source with a target of the verb's making, and the method for that."""
    review: Callable[[ColumnRoles, Dataset], ColumnRoles] | None = None
    """Before the fit: revises the roles in the light of the coded rows, as `audit_leaks` does."""
    finish: Callable[[Model], Model] | None = None
    """Last of all: revises the result."""
    combines_columns: bool = False
    """Whether differences, ratios, equalities and the items of lists are tried."""
    needed: Sequence[str] = ()
    """Derived columns that it needs, whatever their screening would say."""

    def overriding(self, overrides: Overrides) -> "Method":
        """The same method with further settings fixed."""
        return replace(self, overrides=self.overrides | overrides)

    def settings(self, step: type[Settings], **others: Any) -> Settings:
        """Make one step's settings from the options, then `others`, and above both the overrides."""
        names = {setting.name for setting in fields(step)}
        fixed = {name: value for name, value in self.overrides.items() if name in names}
        return self.options.pick(step, **(others | fixed))


def mine(
    table: Source, target: str | None, method: Method, working_set: WorkingSet, progress: Progress
) -> Model:
    """Run every step from a table to a result.

    Call it inside `working_set`, or for a search in place inside the workspace of the table's engine.
    """
    named = [*method.settings(RoleSettings).typed_names, *method.needed]
    source = extend_source(table, target, method.settings(SourceSettings, named=named), progress)
    if method.retarget:
        source, method = method.retarget(source)
    stated = method.settings(RoleSettings)
    objective = method.objective(source, stated)
    snapshot = working_set.snapshot(source, _search_settings(method, source, objective))
    if _derives_within_rows(method, source, snapshot):
        source, snapshot = with_row_features(source, snapshot, stated.set_aside(source.source))

    progress("Profiling the columns")
    profile_settings = method.settings(ProfileSettings, counts_all_values=stated.selection == "published")
    profile = profile_source(source, snapshot, profile_settings, objective.profiled)
    if profile.target:
        objective = objective.settled(profile.target, profile.target_profile)
    roles = assign_roles(profile, stated)
    plan = plan_folds(roles, method.folds) if method.folds else FoldPlan()

    progress("Coding the table")
    encodings = method.encode(roles, objective)
    dataset = build_dataset(profile.snapshot, encodings, plan.folds, roles.evidence.related.main)
    reviewed = method.review(roles, dataset) if method.review else roles

    fit = method.fit(Training(objective, reviewed, plan, dataset, progress))
    model = _assemble(fit, plan, method.options, partial(working_set.notes, snapshot, fit.coded_rows))
    model = _without_unneeded_columns(model, roles)
    model = replace(model, warnings=(*source.warnings, *model.warnings))
    return method.finish(model) if method.finish else model


def audit_leaks(roles: ColumnRoles, dataset: Dataset) -> ColumnRoles:
    """Mark the columns that may give the target away."""
    return audit(roles, level_counts(dataset), dataset.classes)


def _derives_within_rows(method: Method, source: ExtendedSource, snapshot: Snapshot) -> bool:
    """Whether columns are combined. That needs a sample, which stays in a server searched in place."""
    is_wanted = method.combines_columns and not method.settings(SourceSettings).no_derive
    return bool(is_wanted and source.target and not snapshot.engine.is_server)


def _search_settings(method: Method, source: ExtendedSource, objective: Objective) -> SearchSettings:
    stated = method.settings(RoleSettings)
    if stated.weight is not None:
        # A few heavy rows may carry most of the weight, and a sample would miss them.
        method = method.overriding({"exact": True})
    return method.settings(
        SearchSettings,
        excluded=stated.only_excluded(source.source),
        unused=_unused_columns(stated, source),
        emphasis=objective.emphasis,
    )


def _unused_columns(stated: RoleSettings, extended: ExtendedSource) -> frozenset[str]:
    """The columns that the user leaves out, and that nothing else asks for."""
    source = extended.source
    needed = {*source.named(stated.numeric), *(extended.target.reads if extended.target else ())}
    needed.update(name for name in extended.recipe.adds if name.startswith(OWN_PREFIX))
    if extended.backtest and extended.probes:
        needed.update(extended.backtest.reads, extended.probes.totals)
    return frozenset(stated.left_out(source) - needed)


def _assemble(
    fit: Fit,
    plan: FoldPlan,
    options: VerbOptions,
    search_notes: Callable[[], Sequence[str]],
) -> Model:
    """Make the result from the method's fields and from those that every result has."""
    profile = fit.roles.profile
    source, target = profile.source, profile.target
    table = profile.extended.original.table
    all_rows = profile.snapshot.all_rows
    return fit.result(
        source=source.name,
        source_table=table.path if table else None,
        source_query=None if table else profile.extended.original.sql,
        source_sql=source.sql,
        time_zone=_time_zone(profile),
        recipe=profile.extended.recipe,
        backtest=profile.extended.backtest,
        dialect=source.engine.dialect.name,
        target=target.name if target else None,
        target_type=target.type if target else None,
        row_count=all_rows.rows,
        skipped_rows=all_rows.skipped_rows,
        settings={**options.stored(), **_inferred_settings(profile), **fit.settings},
        columns=fit.roles.with_exact_counts(),
        dependencies=fit.roles.dependencies,
        notes=(
            *source.remarks.notes,
            *profile.extended.notes,
            *fit.roles.notes,
            *plan.notes,
            *fit.notes,
            *_sample_note(profile.snapshot, fit),
            *search_notes(),  # last, after all the scans
        ),
    )


def _time_zone(profile: Profile) -> str | None:
    """The zone in which columns were derived, or else that of the source if it has dates."""
    for addition in profile.extended.recipe.additions:
        if isinstance(addition, Computed | ChildAggregates) and addition.zone:
            return addition.zone
    has_dates = any(column.type.is_moment for column in profile.source.columns)
    return profile.source.zone_for(None) if has_dates else None


def _some_of(names: Sequence[str]) -> str:
    listed = ", ".join(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        listed += f", and {len(names) - MOST_NAMED:,} more, which `profile` lists"
    return listed


def _sample_note(snapshot: Snapshot, fit: Fit) -> list[str]:
    if snapshot.population is None or snapshot.expansion == 1:
        return []
    favoured = "the rows far from the mean" if snapshot.favours_far_rows else "the rare classes"
    drawn = f", with more than their share of {favoured}" if snapshot.draw_weight else ""
    return [
        f"{snapshot.rows:,} of the {snapshot.population.rows:,} rows were searched: a sample{drawn}."
        f" {fit.counted_on_all_rows} are counted on all rows."
        f" Other figures are the sample's; {flag('exact')} searches all rows."
    ]


def _inferred_settings(profile: Profile) -> dict[str, Any]:
    """What was settled without the user's word, and matters after the run."""
    inferred: dict[str, Any] = {}
    if profile.weighting:
        inferred["weight_kind"] = profile.weighting.kind
    if profile.snapshot.expansion > 1:
        inferred["searched_rows"] = profile.snapshot.rows
    if profile.extended.needs_cutoff:
        inferred["needs_cutoff"] = list(profile.extended.needs_cutoff)
    return inferred


def _without_unneeded_columns(model: Model, roles: ColumnRoles) -> Model:
    """Forget what was derived unasked and is not needed, so that the model's SQL stays plain."""
    extended = roles.profile.extended
    needed = model.needed_columns(offered=[column.name for column in roles.kept])
    warned_of = [column.name for column in model.columns if column.warning]
    value_column = extended.backtest.value_column if extended.backtest else None
    values = extended.measured_alike(value_column) if value_column else []
    unneeded = extended.automatic - {*needed, *warned_of, *values}
    columns = tuple(column for column in model.columns if column.name not in unneeded)
    filtering = extended.backtest.reads if extended.backtest else []
    recipe = model.recipe.leading_to([*(column.name for column in columns), *filtering], present=())
    tried = [column.name for column in model.columns if column.name in unneeded and column.used]
    notes = [f"Derived and tried, but not needed: {_some_of(tried)}."] if tried else []
    source_sql = extended.sql_with(recipe)
    return replace(model, columns=columns, recipe=recipe, source_sql=source_sql, notes=(*model.notes, *notes))
