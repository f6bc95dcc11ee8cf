"""A user's table, extended by its parents' columns and by derived columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.source.backtest import Backtest
from sqlmine.source.derived import Computed, Cutoff
from sqlmine.source.derived.aggregates import aggregates_in
from sqlmine.source.derived.measures import OF_ONE_ROW, Function
from sqlmine.source.probes import Probes
from sqlmine.source.recipe import Addition, Recipe
from sqlmine.source.tables import Expression, Source

SHOWING_VALUES = (Function.SHARE, Function.MISSING, Function.MEAN, *OF_ONE_ROW)
"""The measures in which a column's values show, apart from how many rows there are."""


@dataclass(frozen=True)
class ExtendedSource:
    """A user's table with the columns that were added to it, its target, and any cutoff or backtest."""

    original: Source
    source: Source
    """The original with the columns that the recipe adds."""
    recipe: Recipe = field(default_factory=Recipe)
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    target: Expression | None = None
    cutoff: Cutoff | None = None
    row_time: str | None = None
    """Without a cutoff, the column of the date or year at which a joined row came about."""
    later: Mapping[str, float] = field(default_factory=dict)
    """For each date column with values after the cutoff, except due dates and the like: their share."""
    automatic: frozenset[str] = frozenset()
    """The derived columns that the user did not ask for."""
    of_earlier_rows: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The measures of the table's own earlier rows, each with the columns that it reads there."""
    needs_cutoff: Sequence[str] = ()
    """The child tables that are not counted for want of a cutoff."""
    backtest: Backtest | None = None
    probes: Probes | None = None
    """The columns by which a backtest finds those that look past the cutoff."""

    def adding(self, additions: Iterable[Addition]) -> "ExtendedSource":
        """Extend the source further by these additions, fitting each in turn."""
        extended = self
        for addition in additions:
            fitted, columns = addition.fitted(extended.source)
            recipe = Recipe((*extended.recipe.additions, fitted))
            added = [*extended.source.columns[len(extended.original.columns) :], *columns]
            source = replace(recipe.extend(extended.original, added), keys=self.source.keys)
            extended = replace(extended, source=replace(source, sql=self.sql_with(recipe)), recipe=recipe)
        return extended

    @property
    def moment(self) -> str:
        """In words, the moment by which the dates in `later` were not known."""
        return str(self.cutoff or self.row_time)

    def sql_with(self, recipe: Recipe) -> str:
        """A query for the rows that are learned from, with the columns of a part of the recipe."""
        dialect = self.source.engine.dialect
        rows = recipe.sql(dialect, self.original.sql)
        return self.backtest.kept_rows(dialect, rows) if self.backtest else rows

    @property
    def known_at_cutoff(self) -> frozenset[str]:
        """The derived columns in which no overwritten value of a child would show."""
        return self.automatic - {
            name
            for child in aggregates_in(self.recipe)
            for name, measure in child.measures.items()
            if child.cutoff is None or (measure.inputs and measure.function in SHOWING_VALUES)
        }

    def measured_alike(self, name: str) -> list[str]:
        """The measures that read the same columns of the same table as this one, or else just this column."""
        for child in aggregates_in(self.recipe):
            if (measure := child.measures.get(name)) and measure.inputs:
                return [
                    other
                    for other, alike in child.measures.items()
                    if alike.inputs == measure.inputs and alike.offset >= 0
                ]
        return [name]

    @property
    def lifetime_amounts(self) -> set[str]:
        """The measures of a related table's numbers over all time, which may be totals as of today."""
        return {
            name
            for child in aggregates_in(self.recipe)
            for name, measure in child.measures.items()
            if measure.inputs and measure.value is None and measure.days is None and not measure.offset
        }

    def inputs(self, names: Iterable[str]) -> set[str]:
        """These columns, and all that the derived ones among them are computed from."""
        inputs = set(names)
        inputs.update(*(self.of_earlier_rows.get(name, ()) for name in list(inputs)))
        for addition in reversed(self.recipe.additions):
            if isinstance(addition, Computed) and addition.name in inputs:
                inputs.update(addition.reads)
        return inputs
