"""Giving each column its role: from what the user states, from its own values, and from a selection rule."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.base.options import Names
from sqlmine.base.text import VALUES_NAMED, commonest_listed, shortened, spelling_variants
from sqlmine.base.values import ValueType
from sqlmine.columns.characteristic import RULES, drop_keys
from sqlmine.columns.evidence import StatedRoles, weigh_evidence
from sqlmine.columns.hindsight import cutoff_proxies, leaking_columns
from sqlmine.columns.mixed import THOUSANDS, Mixed
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRole, ColumnRoles, Role
from sqlmine.columns.shapes import Shape, is_mostly_overlong
from sqlmine.engines.catalog import Column
from sqlmine.source.tables import Source

"""Stored selections hold this text, and the option `using` looks for it. Do not reword it."""


@dataclass(frozen=True)
class RoleSettings:
    """The options that give columns a use or leave them out, with the names as the user typed them."""

    include: Names = ()
    exclude: Names = ()
    nominal: Names = ()
    numeric: Names = ()
    increasing: Names = ()
    decreasing: Names = ()
    """Columns that have a direction, and so an order."""
    selection: str = "characteristic"
    weight: str | None = None
    fold_column: str | None = None
    time: str | None = None
    group_by: str | None = None
    sum: str | None = None
    by: Names = ()
    drops_keys: bool = False
    """Whether keys are dropped under every `selection`."""

    def only_excluded(self, source: Source) -> set[str]:
        """The columns in `exclude` to which no option gives another use."""
        return set(source.named(self.exclude)) - self._given_a_use(source)

    def left_out(self, source: Source) -> set[str]:
        """The columns in `exclude` or missing from `include`, to which no option gives another use."""
        included = source.named(self.include) or source.names
        return self.only_excluded(source) | (set(source.names) - {*included} - self._given_a_use(source))

    def set_aside(self, source: Source) -> set[str]:
        """The columns that are left out, that have a use other than predicting, or that are no measures."""
        constrained = (
            *source.named(self.nominal),
            *source.named(self.increasing),
            *source.named(self.decreasing),
        )
        return self.left_out(source) | self._given_a_use(source) | {*constrained}

    @property
    def typed_names(self) -> list[str]:
        """All that the options call columns, as it was typed. A text may list several."""
        lists = (self.include, self.nominal, self.numeric, self.increasing, self.decreasing, self.by)
        listed = (text for names in lists for text in ([names] if isinstance(names, str) else names))
        return [*listed, *filter(None, [self.weight, self.sum, self.group_by])]

    def _given_a_use(self, source: Source) -> set[str]:
        named = (self.weight, self.fold_column, self.time, self.group_by, self.sum, *source.named(self.by))
        return {source.column(typed).name for typed in named if typed}


def assign_roles(profile: Profile, settings: RoleSettings) -> ColumnRoles:
    """Decide for each column whether it is learned from, as what, and why."""
    roles = _initial_roles(profile, settings)
    for name, role, reason in _set_aside(profile, settings):
        roles = roles.updating(name, role=role, used=False, reason=reason)
    for name, role, reason in _known_too_late(profile):
        roles = roles.dropping(name, role, reason)
    for name in settings.only_excluded(profile.source):
        if roles.columns[name].type.is_text:  # its long values were not read
            roles = roles.updating(name, distinct=None, missing=None)
    for name in profile.snapshot.withheld:
        roles = roles.updating(name, distinct=None, missing=None)
    roles = _with_file_remarks(roles)
    roles = RULES[settings.selection](roles)
    roles = _without_hindsight(roles)
    roles = roles.noting(*_unplaced_text(roles), *_variants(roles))
    if profile.weighting:
        roles = roles.noting(profile.weighting.note)
    return drop_keys(roles) if settings.drops_keys else roles


def _stated_in_order(profile: Profile, settings: RoleSettings, nominal: Collection[str]) -> set[str]:
    """The columns that some option says have an order. It is an error if one cannot have any."""
    stated = {
        "numeric": settings.numeric,
        "increasing": settings.increasing,
        "decreasing": settings.decreasing,
    }
    options = {name: option for option, names in stated.items() for name in profile.source.named(names)}
    for name, option in sorted(options.items()):
        if name in nominal:
            raise SqlmineError(
                Message(
                    "{name} is in both {option.nominal} and {stated}.",
                    name=name,
                    stated=Message.option(option),
                )
            )
        value_type = profile.source.column(name).type
        is_flag = value_type is ValueType.BOOLEAN and option != "numeric"
        if not (value_type.is_ordered or is_flag or name in profile.mixed):
            raise SqlmineError(
                Message(
                    "{stated} {name}: it does not hold numbers. Cast it in a SELECT.",
                    name=name,
                    stated=Message.option(option),
                )
            )
    return set(options)


def _initial_roles(profile: Profile, settings: RoleSettings) -> ColumnRoles:
    """Each column's role by its own values, or as `nominal` and `numeric` state it."""
    source = profile.source
    nominal = set(source.named(settings.nominal))
    numeric = set(source.named(settings.numeric))
    included = set(source.named(settings.include))
    excluded = set(source.named(settings.exclude))
    if both := included & excluded:
        raise SqlmineError(
            Message("{name} is in both {option.include} and {option.exclude}.", name=min(both))
        )
    in_order = _stated_in_order(profile, settings, nominal)

    backtest = profile.extended.backtest
    group = settings.group_by or (backtest.key if backtest and backtest.has_earlier_cutoffs else None)
    group_by = profile.column_for("group_by", group) if group else None
    time = profile.column_for("time", settings.time) if settings.time else None
    set_aside = {name for name, _, _ in _set_aside(profile, settings)}
    evidence = weigh_evidence(profile, StatedRoles(nominal, numeric, group_by, time, set_aside))
    seem_nominal = {name for name, shape in evidence.shapes.items() if shape is Shape.NOMINAL}
    labels = nominal | (seem_nominal - in_order)
    ordered = {name for name, column in profile.columns.items() if column.type.is_ordered} - labels
    roles = ColumnRoles(profile, evidence, ordered, included | nominal | numeric, {})
    columns = (
        replace(_initial_role(roles, declared), is_zoned=declared.is_zoned) for declared in source.columns
    )
    return replace(roles, columns={column.name: column for column in columns})


def _initial_role(roles: ColumnRoles, declared: Column) -> ColumnRole:
    name = declared.name
    used = True
    if (column := roles.profile.columns.get(name)) is None:
        reason = f"values of type {declared.declared_type} cannot be compared"
        return ColumnRole(name, declared.type, Role.MEMO, False, reason)
    if mixed := roles.profile.mixed.get(name):
        role = Role.WORDS if mixed.is_all_words else Role.MIXED
        missing = column.missing + mixed.unplaced_rows
        mixed_role = ColumnRole(name, column.type, role, used, _mixed_reason(mixed), column.distinct, missing)
        convention = THOUSANDS if mixed.has_thousands else None
        return replace(mixed_role, off_scale=tuple(mixed.off_scale), convention=convention)
    if (shape := roles.shapes[name]) in (Shape.EMPTY, Shape.CONSTANT):
        content = "NULL" if shape is Shape.EMPTY else "the same value"
        reason = f"{content} in every {roles.profile.snapshot.row_noun}"
        role, used = Role.CONSTANT, False
    elif name in roles.evidence.null_indicators:
        role, reason = Role.NOMINAL, "only whether it is NULL"
    elif is_mostly_overlong(column):
        role, used, reason = Role.MEMO, False, "free text, too long to compare"
    elif name in roles.ordered:
        role = Role.ORDERED
        reason = "numbers" if column.type.is_number else "dates or times"
    elif column.groups - bool(column.missing) > roles.many_values:
        role, reason = Role.DISTINCT, "categories, too many for one branch each"
    else:
        role = Role.NOMINAL
        reason = "codes, not amounts" if column.type.is_number else "categories"
    return ColumnRole(name, column.type, role, used, reason, column.distinct, column.missing)


def _mixed_reason(mixed: Mixed) -> str:
    if mixed.is_declared:
        return "categories, in their declared order"
    rows = {
        "numbers": mixed.numbers.present,
        "words": mixed.rows_of(words=True),
        "ranges": mixed.rows_of(words=False),
    }
    return "amounts written as " + ", ".join(f"{kind} ({count:,})" for kind, count in rows.items() if count)


def _set_aside(profile: Profile, settings: RoleSettings) -> Iterator[tuple[str, Role, str]]:
    """The columns that the user leaves out or gives another use. Of two reasons, the later counts."""
    source = profile.source
    if included := set(source.named(settings.include)):
        yield from (
            (name, Role.EXCLUDED, f"not in {flag('include')}") for name in set(source.names) - included
        )
    yield from (
        (name, Role.EXCLUDED, f"left out by {flag('exclude')}") for name in source.named(settings.exclude)
    )
    for typed, role, reason in (
        (settings.weight, Role.WEIGHT, "weighs the rows"),
        (settings.fold_column, Role.FOLD, "gives the folds"),
        (settings.time, Role.TIME, "orders the rows in time"),
        (settings.group_by, Role.FOLD, "keeps rows together in folds"),
    ):
        if typed is not None:
            yield source.column(typed).name, role, reason
    if (backtest := profile.extended.backtest) and (probes := profile.extended.probes):
        yield backtest.key, Role.KEY, "names the row at each cutoff"
        yield backtest.cutoff_column, Role.TIME, "the cutoff"
        yield from ((name, Role.LATER, "counts later events") for name in probes.names)
    for name in profile.target_reads:
        is_target = profile.target and profile.target.name == name
        yield name, Role.TARGET, "the target" if is_target else "the target is computed from it"


def _known_too_late(profile: Profile) -> Iterator[tuple[str, Role, str]]:
    """The columns that are built from the target's inputs, or from dates after the cutoff."""
    extended = profile.extended
    target_inputs = extended.inputs(profile.target_reads)
    for name in profile.source.names:
        inputs = extended.inputs([name])
        if name not in extended.automatic and inputs & target_inputs:
            yield name, Role.COPY, "built from what the target is computed from"
        elif inputs & extended.later.keys():
            yield name, Role.LATER, f"not yet known at {extended.moment}"


def _without_hindsight(roles: ColumnRoles) -> ColumnRoles:
    extended = roles.profile.extended
    derived = [column for column in roles.kept if column.name in extended.automatic]
    for name in cutoff_proxies(roles.profile, derived):
        roles = roles.dropping(name, Role.TIME, "mostly tells which cutoff it is")
    known = {*extended.known_at_cutoff, *roles.required, extended.backtest and extended.backtest.start_column}
    copies = {name for name, column in roles.columns.items() if column.role is Role.COPY}
    # A due date that the target reads is known from the start.
    copies -= extended.inputs(extended.target.reads if extended.target else ())
    for name in (column.name for column in derived if copies & extended.inputs([column.name])):
        roles = roles.dropping(name, Role.COPY, "built from a copy of the target")
    checked = [column for column in roles.kept if column.name not in known]
    amounts = [column for column in derived if column.name in extended.lifetime_amounts - {*roles.required}]
    leaks = dict(leaking_columns(roles.profile, checked, amounts))
    for name, reason in leaks.items():
        leaking = {*extended.measured_alike(name)}
        for built in (column.name for column in roles.kept if leaking & extended.inputs([column.name])):
            roles = roles.dropping(built, Role.LATER, reason)
    if not leaks:
        return roles
    return roles.noting(
        f"Left out for knowing what followed the cutoff: {', '.join(leaks)}."
        f" If one was known at the time, keep it with {flag('nominal')} or {flag('numeric')}."
    )


def _with_file_remarks(roles: ColumnRoles) -> ColumnRoles:
    """A column that could not be typed stops the run, unless it is excluded or only a join has brought it."""
    source = roles.profile.source
    original = roles.profile.extended.original
    for name, doubt in source.remarks.doubts.items():
        is_asked_for = name in original.names or name in roles.required
        if roles.columns[name].role is not Role.EXCLUDED and is_asked_for:
            raise SqlmineError(Message("{doubt} Or leave it out with {option.exclude}.", doubt=doubt))
        roles = roles.dropping(name, Role.MEMO, "its values could not be read")
    for name, unit in source.remarks.units.items():
        if roles.columns[name].type.is_number or name in roles.profile.mixed:
            roles = roles.updating(name, unit=unit)
    for name, convention in source.remarks.conventions.items():
        roles = roles.updating(name, convention=convention)
    return roles


def _variants(roles: ColumnRoles) -> Iterator[str]:
    for column in filter(None, [roles.profile.target, *roles.kept]):
        if column.type.is_text and column.name not in roles.profile.mixed:
            variants = spelling_variants((value.text, value.rows) for value in column.values)
            for group, _ in islice(variants, 1):
                shown = " and ".join(map(shortened, group[:VALUES_NAMED]))
                yield f"In {column.name}, {shown} stay apart. If they mean the same, merge them in a SELECT."


def _unplaced_text(roles: ColumnRoles) -> Iterator[str]:
    for name, mixed in roles.profile.mixed.items():
        if roles.columns[name].used:
            answers = [value for value in mixed.unplaced if value.text in mixed.off_scale]
            others = [(value.text, value.rows) for value in mixed.unplaced if value not in answers]
            if rows := mixed.unplaced_rows - sum(value.rows for value in answers):
                yield unplaced_note(name, rows, others, roles.profile.snapshot.row_noun)
            if answers:
                listed = commonest_listed([(value.text, value.rows) for value in answers])
                yield f"In {name}, answers off the scale count as missing unless a rule names them: {listed}."


def unplaced_note(name: str, rows: int, commonest: Sequence[tuple[str, int]], noun: str = "row") -> str:
    """The note that some text in a column of amounts counts as missing, with its commonest values."""
    return (
        f"In {name}, text that is no number, range or known word counts as missing ({rows:,} of the {noun}s):"
        f" {commonest_listed(commonest)}. {flag('vocabulary')} can add words."
    )
