"""A user's table, extended by its parents' columns and by derived columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine import naming
from sqlmine.options import Names
from sqlmine.source.derived import Computed, Cutoff, child_totals, date_columns, stated_column
from sqlmine.source.joins import Joined, join_parents
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.recipe import Addition, Recipe
from sqlmine.source.tables import Expression, Source


@dataclass(frozen=True)
class SourceSettings:
    join: bool = False
    key: str | Sequence[str] = ()
    derive: str | Sequence[str] = ()
    no_derive: bool = False
    time: str | None = None
    as_of: str | None = None
    exclude: Names = ()

    @property
    def joins(self) -> bool:
        return bool(self.join or self.key)


@dataclass(frozen=True)
class ExtendedSource:
    original: Source
    source: Source
    """The original with the columns that the recipe adds."""
    recipe: Recipe = field(default_factory=Recipe)
    notes: Sequence[str] = ()
    target: Expression | None = None
    cutoff: Cutoff | None = None
    later: Mapping[str, float] = field(default_factory=dict)
    """For each date column with values after the cutoff, except due dates and the like: their share."""
    automatic: frozenset[str] = frozenset()
    """The derived columns that the user did not ask for."""
    needs_cutoff: Sequence[str] = ()
    """The child tables that are not counted for want of a cutoff."""

    def adding(self, additions: Iterable[Addition]) -> "ExtendedSource":
        done = self
        for addition in additions:
            fitted, columns = addition.fitted(done.source)
            recipe = Recipe((*done.recipe.additions, fitted))
            added = [*done.source.columns[len(done.original.columns) :], *columns]
            source = replace(recipe.extend(done.original, added), keys=self.source.keys)
            done = replace(done, source=source, recipe=recipe)
        return done

    @property
    def is_repeatable(self) -> bool:
        """Whether each scan within `Engine.repeatable_read` gives the same rows. In doubt, it does not."""
        engine, sql = self.source.engine, self.source.sql
        if not engine.has_repeatable_read:
            return False
        unsteady = (table for table in engine.tables() if table.is_view or not table.is_versioned)
        if any(engine.dialect.mentions(sql, table.path[-1]) for table in unsteady):
            return False
        written = [one.expression for one in self.recipe.additions if isinstance(one, Computed)]
        written += [self.target.sql] if self.target and not self.target.is_column else []
        if not (
            users_sql := list(filter(None, [*written, None if self.original.table else self.original.sql]))
        ):
            return True
        from sqlmine.source.user_sql import is_deterministic  # sqlglot is slow to load

        return all(is_deterministic(text, engine.dialect) for text in users_sql)

    def inputs(self, names: Iterable[str]) -> set[str]:
        """These columns, and all that the derived ones among them are computed from."""
        found = set(names)
        for addition in reversed(self.recipe.additions):
            if isinstance(addition, Computed) and addition.name in found:
                found.update(addition.reads)
        return found


def extend_source(table: Source, target: str | None, settings: SourceSettings) -> ExtendedSource:
    joined = join_parents(table, _listed(settings.key)) if settings.joins else Joined(table)
    extended = ExtendedSource(table, joined.source, joined.recipe, joined.notes)
    for text in _listed(settings.derive):
        extended = extended.adding([stated_column(text, extended.source)])
    if target is not None:
        extended = replace(extended, target=extended.source.expression(target))
    if cutoff := Cutoff.of(extended.source, settings.time, settings.as_of):
        shares = cutoff.later_shares(extended.source)
        later = {name: share for name, share in shares.items() if not naming.names_plan(name)}
        extended = replace(extended, cutoff=cutoff, later=later)
    if extended.target is None or settings.no_derive:
        return extended
    return _with_automatic_columns(extended, extended.inputs(extended.target.reads), settings)


def _listed(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _with_automatic_columns(
    extended: ExtendedSource, target_inputs: set[str], settings: SourceSettings
) -> ExtendedSource:
    table, cutoff = extended.original, extended.cutoff
    names, notes = ColumnNames(extended.source.names), list(extended.notes)
    additions: list[Addition] = [
        column
        for column in date_columns(_known_dates(extended, target_inputs, settings.exclude), names)
        if len(target_inputs.intersection(column.reads)) < 2
    ]
    if settings.joins:
        children = child_totals(table, cutoff, target_inputs, names)
        additions, notes = [*additions, *children.totals], [*notes, *children.notes]
        extended = replace(extended, needs_cutoff=children.needing_cutoff)
    if cutoff and cutoff.moment:
        notes.append(
            f"--as-of leaves out dates and child rows after {cutoff}, but no row of {table.name}. "
            "For predict, all child rows count unless it gets --as-of too."
        )
    automatic = frozenset(name for addition in additions for name in addition.adds)
    return replace(extended.adding(additions), notes=notes, automatic=automatic)


def _known_dates(extended: ExtendedSource, target_inputs: set[str], exclude: Names) -> list[str]:
    """The date columns that can be built on without leaking the target. The cutoff's comes first.

    A planned date, such as a due date, is known from the start. It is safe even if the target reads it,
    provided that the target compares it with something that is not: the date of delivery, say.
    """
    source, moment = extended.source, extended.cutoff and extended.cutoff.column
    outcomes = {name for name in target_inputs if name != moment and not naming.names_plan(name)}
    unknown = {*(outcomes or target_inputs), *extended.later, *source.named(exclude, known_only=True)}
    dates = [one.name for one in source.columns if one.type.is_moment]
    known = [name for name in dates if unknown.isdisjoint(extended.inputs([name]))]
    return sorted(known, key=lambda name: name != moment)
