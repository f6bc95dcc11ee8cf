"""The results that predict: an objective, a structure, and how both read the source's columns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns, Condition, unmatched_by
from sqlmine.model.leading_rules import leading_rules
from sqlmine.model.models import Model
from sqlmine.model.rules import Rule
from sqlmine.model.segments import (
    Overview,
    Segment,
    Segmented,
    labels_shown,
)
from sqlmine.model.structure import Structure
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import Outcome, pooled
from sqlmine.objectives.scores import Validation, Verdict
from sqlmine.source.backtest import recipe_at
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff, Formula
from sqlmine.source.derived.cutoff import TODAY, checked_day, checked_moment
from sqlmine.source.recipe import Recipe


@dataclass(frozen=True)
class CutoffResult:
    """The rows of one of a backtest's cutoffs, and how the model that learned from them all does there."""

    cutoff: str
    rows: int
    actual: float
    expected: float
    """The rate of the class of interest or the mean: as it was, and as the model's rules have it."""
    auc: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Predictor(Segmented):
    """A model that gives every row a class or an amount."""

    objective: Predicted[Any]
    structure: Structure
    by_cutoff: tuple[CutoffResult, ...] = ()

    @property
    def kind(self) -> str:
        return self.structure.kind

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The parts into which it divides the rows."""
        return self.structure.rules

    @property
    def leaves(self) -> int:
        """The model's size: the number of its leaves, rules or lines."""
        return self.structure.size

    @cached_property
    def whole(self) -> Outcome:
        """The outcome of all the training rows together."""
        return pooled(self.structure.outcomes)

    def summed_share(self, summed: float | None) -> float | None:
        """The share of the summed column's total; None also if its gains and losses all but cancel."""
        whole = self.whole.summed
        gross = sum(abs(rule.outcome.summed or 0) for rule in self.rules)
        if summed is not None and whole and abs(whole) > gross / 10:
            return summed / whole
        return None

    @cached_property
    def positive(self) -> int | None:
        """The label of interest: as the user named it, or as the objective says. None if none stands out."""
        return positive_label(self.objective, self.structure, self.validation, self.settings)

    @cached_property
    def overview(self) -> Overview | None:
        """What the search found of the class of interest, or else the leading rules. None if it guesses."""
        if self.validation and self.validation.verdict is Verdict.GUESSES:
            return None
        labels = labels_shown(self.whole.weights) if self.positive is None else [self.positive]
        found = self.found_overview
        classes = set(map(self.objective.class_name, labels))
        if found and {whole.class_name for whole in found.wholes} == classes:
            return found
        return leading_rules(self.structure, self.objective, labels)

    def segment_sql(self, segment: Segment, dialect: Dialect) -> str:
        if segment.rule:
            return self.rows_sql(segment.conditions, segment.rule, dialect)
        return super().segment_sql(segment, dialect)

    @property
    def scored_label(self) -> int:
        """The label whose probability `predict` gives."""
        return self.whole.rarest if self.positive is None else self.positive

    def with_positive(self, typed: object) -> Self:
        """A copy with the class of interest that the user named, if any."""
        if typed is None:
            return self
        positive = self.objective.class_named(typed, self.name)
        return replace(self, settings={**self.settings, "positive": positive})

    @cached_property
    def tested_columns(self) -> dict[str, ValueType]:
        return {name: self.column(name).type for name in self.structure.columns}

    @property
    def columns_relied_on(self) -> Collection[str]:
        return {*self.tested_columns, *self.overview_columns}

    def needed_columns(self, offered: Collection[str]) -> Collection[str]:
        return self.tested_columns

    def own_columns(self, dialect: Dialect) -> Columns:
        """The SQL and type of each tested column, over `source_sql`."""
        return {
            name: (self.column_sql(name, dialect), column_type)
            for name, column_type in self.tested_columns.items()
        }

    @cached_property
    def calendar_columns(self) -> set[str]:
        """Dates and their parts, in which one night's rows always differ from the training rows."""
        date_parts = (Formula.WEEKDAY, Formula.MONTH, Formula.HOUR)
        derived = {
            addition.name
            for addition in self.derived
            if isinstance(addition, Computed) and addition.formula in date_parts
        }
        return derived | {column.name for column in self.columns if column.type.is_moment}

    def condition_sql(
        self, conditions: Sequence[Condition], dialect: Dialect, columns: Columns | None = None
    ) -> str:
        """The SQL for the rows that meet the conditions of a rule or node, over `source_sql`.

        It names the words that the source held, which only a search of all its rows can know.
        """
        return self.structure.condition_sql(
            self.as_held(conditions), dialect, columns or self.own_columns(dialect)
        )

    def rows_sql(self, conditions: Sequence[Condition], rule: int | None, dialect: Dialect) -> str:
        """The SQL over `source_sql` for the rows that a rule or node counts: what earlier rules left."""
        matching = self.condition_sql(conditions, dialect)
        earlier_rules = self.structure.earlier_rules(rule) if rule else ()
        if not earlier_rules:
            return matching
        unmatched = unmatched_by(self.condition_sql(earlier.conditions, dialect) for earlier in earlier_rules)
        return f"{matching} AND {unmatched}" if conditions else unmatched

    def in_own_zone(self) -> Self:
        """A copy with every derived column told the model's zone, which other rows may need."""
        additions = (
            replace(addition, zone=self.time_zone)
            if isinstance(addition, Computed | ChildAggregates)
            else addition
            for addition in self.recipe.additions
        )
        return replace(self, recipe=Recipe(tuple(additions)))

    def with_scale(self, name: str, scale: Scale) -> Self:
        """A copy that reads a column's text by another scale."""
        return replace(self, structure=self.structure.with_scale(name, scale))

    def as_of(self, moment: str | None) -> Self:
        """A copy that measures child rows at another moment than it was learned at."""
        if moment is None:
            return self
        if not any(isinstance(addition, ChildAggregates) and addition.cutoff for addition in self.derived):
            raise SqlmineError(
                Message(
                    "'{model}' counts no child rows up to a date, so {option.as_of} would change nothing.",
                    model=self.name,
                )
            )
        if self.backtest:
            cutoff = Cutoff(days=(str(checked_day(moment)),))
        else:
            cutoff = Cutoff(moment=checked_moment(moment))
        return replace(self, recipe=recipe_at(self.recipe, cutoff))

    def up_to_now(self) -> Self:
        """A copy that measures child rows as of today, where it learned at a fixed date.

        Plain totals then count all child rows.
        """
        today = replace(TODAY, zone=self.time_zone)
        if self.backtest:
            return replace(self, recipe=recipe_at(self.recipe, today))
        additions = (
            addition.at(today if addition.needs_cutoff else None)
            if isinstance(addition, ChildAggregates) and addition.cutoff and not addition.cutoff.column
            else addition
            for addition in self.recipe.additions
        )
        return replace(self, recipe=Recipe(tuple(additions)))

    def for_scoring(self, moment: str | None) -> Self:
        """A copy that measures child rows at the given moment, or else today."""
        return self.as_of(moment) if moment else self.up_to_now()


def positive_label(
    objective: Predicted[Any],
    structure: Structure,
    validation: Validation | None,
    settings: Mapping[str, Any],
) -> int | None:
    """The label of interest of a model that has these parts."""
    if "positive" in settings:
        return objective.labels.index(settings["positive"])
    return objective.label_of_interest(structure.outcomes, validation)


def as_predictor(model: Model) -> Predictor:
    """The model itself, or an error if it is of a kind that predicts nothing."""
    if not isinstance(model, Predictor):
        raise SqlmineError(
            f"'{model.name}' ({model.kind}) predicts nothing. Name a tree, rule set or scorecard."
        )
    return model
