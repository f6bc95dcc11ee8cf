"""A result of mining, whole: exactly what the stored tables hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sqlmine.errors import SqlmineError
from sqlmine.model.conditions import Condition
from sqlmine.model.findings import Approximation, ColumnRole, Dependency, Role, Step
from sqlmine.model.rules import Node, Outcome, Rule
from sqlmine.model.scales import Scale
from sqlmine.model.scores import Validation, Verdict
from sqlmine.model.tracking import Tracking
from sqlmine.model.wording import in_words
from sqlmine.table.derived import ChildTotals, Computed, Cutoff
from sqlmine.table.derived.cutoff import checked_moment
from sqlmine.table.joins import Join
from sqlmine.table.recipe import Recipe
from sqlmine.values import ValueType


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")


@dataclass(frozen=True, kw_only=True)
class Model:
    name: str | None = None
    """None until it is stored."""
    kind: str
    algorithm: str
    source: str
    source_table: tuple[str, ...] | None = None
    """The path of the table or view; None for a query."""
    source_sql: str
    recipe: Recipe = field(default_factory=Recipe)
    """How the columns that are not the source's own were added."""
    dialect: str
    """Of the engine that holds the source, and so of all the model's SQL."""
    target: str | None
    target_type: ValueType | None
    row_count: int
    skipped_rows: int
    settings: Mapping[str, Any]
    created_at: str = field(default_factory=_now)
    columns: tuple[ColumnRole, ...]
    dependencies: tuple[Dependency, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ()
    steps: tuple[Step, ...] = ()
    approximations: tuple[Approximation, ...] = ()
    tracking: Tracking | None = None
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """By mixed column."""
    notes: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    tree: Node | None = None
    rules: tuple[Rule, ...] = ()
    """In order: the first that matches a row decides. Those of a tree never overlap."""
    validation: Validation | None = None

    @cached_property
    def class_shares(self) -> list[float]:
        totals = [
            sum(weights) for weights in zip(*(rule.outcome.weights for rule in self.rules), strict=True)
        ]
        return [total / sum(totals) for total in totals]

    @property
    def rarest_class(self) -> int:
        return min(reversed(range(len(self.classes))), key=self.class_shares.__getitem__)

    @property
    def tested_columns(self) -> dict[str, ValueType]:
        """The columns that scoring reads."""
        return {condition.column: condition.type for rule in self.rules for condition in rule.conditions}

    @property
    def target_columns(self) -> list[str]:
        """The columns that the target is read from."""
        return [column.name for column in self.columns if column.role is Role.TARGET]

    @property
    def selected(self) -> list[str]:
        return [step.column for step in self.steps if step.selected]

    @property
    def gamma(self) -> float | None:
        """The share of the rows whose class the selected columns settle."""
        return sum(one.lower for one in self.approximations) / self.row_count if self.approximations else None

    @property
    def joins(self) -> list[Join]:
        return [addition for addition in self.recipe.additions if isinstance(addition, Join)]

    @property
    def derived(self) -> list[Computed | ChildTotals]:
        return [one for one in self.recipe.additions if isinstance(one, Computed | ChildTotals)]

    def as_of(self, moment: str | None) -> "Model":
        """The same, but counting child rows up to another moment than it was learned at."""
        if moment is None:
            return self
        if not any(isinstance(one, ChildTotals) and one.cutoff for one in self.derived):
            raise SqlmineError(
                f"'{self.name}' counts no child rows up to a date, so --as-of would change nothing."
            )
        cutoff = Cutoff(moment=checked_moment(moment))
        return self._with_cutoffs(lambda _: cutoff)

    def up_to_now(self) -> "Model":
        """The same, but counting all child rows where it learned from those up to a fixed date."""
        return self._with_cutoffs(lambda learned: None if learned.moment else learned)

    def _with_cutoffs(self, change: Callable[[Cutoff], Cutoff | None]) -> "Model":
        additions = (
            replace(one, cutoff=change(one.cutoff)) if isinstance(one, ChildTotals) and one.cutoff else one
            for one in self.recipe.additions
        )
        return replace(self, recipe=Recipe(tuple(additions)))

    @cached_property
    def _with_gaps(self) -> set[str]:
        return {column.name for column in self.columns if column.missing}

    @property
    def shows_risk(self) -> bool:
        """Whether its rules are segments, to be read for their rates and not for their predictions."""
        always_the_same = len(self.rules) > 1 and len({rule.outcome.prediction for rule in self.rules}) == 1
        return always_the_same or bool(self.validation and self.validation.verdict is Verdict.RANKS)

    def lift(self, outcome: Outcome, label: int | None = None) -> float:
        """How many times as common a class, by default the one predicted, is here as in the whole table."""
        label = outcome.prediction if label is None else label
        return outcome.share(label) / self.class_shares[label] if self.class_shares[label] else 0.0

    def in_words(self, conditions: Sequence[Condition], most_values: int | None = None) -> str:
        otherwise = "any other row" if self.rules[1:] and not self.tree else "any row"
        return in_words(conditions, self._with_gaps, most_values) or otherwise

    def require_rules(self) -> None:
        if not self.rules:
            raise SqlmineError(f"'{self.name}' ({self.kind}) predicts nothing. Name a tree or a rule set.")
