"""From a user's table to the source that is mined: with its parents' columns, and those derived from all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.model.findings import Role
from sqlmine.options import ProfileOptions
from sqlmine.table import naming
from sqlmine.table.derived import Computed, Cutoff, child_totals, date_columns, stated_column
from sqlmine.table.joins import Joined, join_parents
from sqlmine.table.joins.roles import ColumnNames
from sqlmine.table.recipe import Addition, Recipe
from sqlmine.table.source import Expression, Source


@dataclass(frozen=True)
class Sourced:
    own: Source
    source: Source
    recipe: Recipe = field(default_factory=Recipe)
    notes: Sequence[str] = ()
    target: Expression | None = None
    cutoff: Cutoff | None = None
    later: Mapping[str, float] = field(default_factory=dict)
    """The dates other than plans that pass the cutoff, each with the share of the rows in which it does."""
    tentative: frozenset[str] = frozenset()
    """The columns that were derived unasked."""

    def adding(self, additions: Iterable[Addition]) -> "Sourced":
        done = self
        for addition in additions:
            fitted, columns = addition.fitted(done.source)
            recipe = Recipe((*done.recipe.additions, fitted))
            extended = recipe.extend(done.own, [*done.source.columns[len(done.own.columns) :], *columns])
            done = replace(done, source=replace(extended, keys=self.source.keys), recipe=recipe)
        return done

    def inputs(self, names: Iterable[str]) -> set[str]:
        """The columns, and all that the user's own derived columns among them are computed from."""
        found = set(names)
        for addition in reversed(self.recipe.additions):
            if isinstance(addition, Computed) and addition.name in found:
                found.update(addition.reads)
        return found

    def withheld(self) -> dict[str, tuple[Role, str]]:
        """The columns that would give the target away or were not known in time, unless the user insists."""
        read = self.inputs(self.target.reads if self.target else ())
        withheld = {}
        for name in self.source.names:
            inputs = self.inputs([name])
            if name not in self.tentative and inputs & read:
                withheld[name] = (Role.COPY, "built from what the target is computed from")
            elif inputs & self.later.keys():
                withheld[name] = (Role.LATER, f"not yet known at {self.cutoff}")
        return withheld


def sourced(own: Source, target: str | None, options: ProfileOptions, *, deriving: bool) -> Sourced:
    """Without `deriving`, the only derived columns are those that the user states."""
    joined = join_parents(own, options.stated_keys) if options.joins else Joined(own)
    found = Sourced(own, joined.source, joined.recipe, joined.notes)
    for text in options.stated_columns:
        found = found.adding([stated_column(text, found.source)])
    if target is not None:
        found = replace(found, target=found.source.expression(target))
    if cutoff := Cutoff.of(found.source, options.time, options.as_of):
        shares = cutoff.later_shares(found.source)
        later = {name: share for name, share in shares.items() if not naming.names_plan(name)}
        found = replace(found, cutoff=cutoff, later=later)
    return _with_derived(found, options) if deriving and found.target and not options.no_derive else found


def _with_derived(found: Sourced, options: ProfileOptions) -> Sourced:
    assert found.target is not None
    names, notes = ColumnNames(found.source.names), list(found.notes)
    read = found.inputs(found.target.reads)
    additions: list[Addition] = [
        column
        for column in date_columns(_known_dates(found, read, options), names)
        if len(read.intersection(column.reads)) < 2
    ]
    if options.joins:
        additions += child_totals(found.own, found.cutoff, read, names, notes.append)
    if options.as_of and found.cutoff and found.cutoff.moment:
        notes.append(
            f"--as-of leaves out dates and child rows after {found.cutoff}, but no row of {found.own.name}. "
            "For predict, all child rows count unless it gets --as-of too."
        )
    tentative = frozenset(name for addition in additions for name in addition.adds)
    return replace(found.adding(additions), notes=notes, tentative=tentative)


def _known_dates(found: Sourced, read: set[str], options: ProfileOptions) -> list[str]:
    """The dates that can be built on without giving the target away, the cutoff's first.

    A plan, such as a due date, is known from the start. It is safe even if the target reads it, provided
    that the target compares it with something that is not: the date of delivery, say.
    """
    source, moment = found.source, found.cutoff and found.cutoff.column
    outcomes = {name for name in read if name != moment and not naming.names_plan(name)}
    unknown = {*(outcomes or read), *found.later}
    unknown.update(source.named(options.exclude, known_only=True))
    dates = [
        one.name
        for one in source.columns
        if one.type.is_moment and unknown.isdisjoint(found.inputs([one.name]))
    ]
    return sorted(dates, key=lambda name: name != moment)
