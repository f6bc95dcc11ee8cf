"""A user's table, extended by its parents' columns and by derived columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.source.backtest import Backtest, Probes
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff
from sqlmine.source.derived.measures import Function
from sqlmine.source.recipe import Addition, Recipe
from sqlmine.source.tables import Expression, Source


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
    backtest: Backtest | None = None
    probes: Probes | None = None
    """Of a backtest."""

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
        # Measuring the children anew for each scan would take longer than copying the rows once.
        if not engine.has_repeatable_read or any(
            isinstance(one, ChildAggregates) and one.needs_cutoff for one in self.recipe.additions
        ):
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

    def sql_with(self, recipe: Recipe) -> str:
        """Of the rows that are learned from, with a part of the recipe."""
        dialect = self.source.engine.dialect
        rows = recipe.sql(dialect, self.original.sql)
        return self.backtest.kept_rows(dialect, rows) if self.backtest else rows

    @property
    def known_at_cutoff(self) -> frozenset[str]:
        """The derived columns in which no overwritten value of a child would show."""
        children = (one for one in self.recipe.additions if isinstance(one, ChildAggregates))
        return self.automatic - {
            name
            for one in children
            for name, measure in one.measures.items()
            if one.cutoff is None or (measure.inputs and measure.function in (Function.SHARE, Function.MEAN))
        }

    def inputs(self, names: Iterable[str]) -> set[str]:
        """These columns, and all that the derived ones among them are computed from."""
        found = set(names)
        for addition in reversed(self.recipe.additions):
            if isinstance(addition, Computed) and addition.name in found:
                found.update(addition.reads)
        return found
