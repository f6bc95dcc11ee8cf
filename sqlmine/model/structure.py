"""The shape of a model that predicts: how it divides the rows, and the SQL that applies it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect
from sqlmine.model.cases import list_case, tree_case
from sqlmine.model.conditions import Columns, Condition, conjunction, rescaled
from sqlmine.model.rules import Rule, TreeNode, leaf_rules, visits, with_leaves
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import Outcome
from sqlmine.source.tables import OWN_PREFIX, free_name


@dataclass(frozen=True)
class Unscored:
    """Rows to score, and what is wanted for each."""

    dialect: Dialect
    query: str
    names: Sequence[str]
    """The names of its columns that an added one must not take."""
    columns: Columns
    label: int
    """The label whose probability is wanted."""
    reasons: Sequence[str] | None = None
    """If each row is to get its reason, the texts that those are made of: see `wording.models`."""


class Answered(NamedTuple):
    """Scored rows: a relation, and over it the SQL of each row's rule and of its answers."""

    relation: str
    rule: str
    answers: list[str]


@dataclass(frozen=True)
class Structure(ABC):
    """A tree, a list of rules or a sum of lines. Each gives every row one of its `rules`."""

    rules: tuple[Rule, ...]
    """The parts into which it divides the rows, each with their outcome."""

    kind: ClassVar[str]
    """What the stored tables call a model of this structure."""

    @property
    def size(self) -> int:
        """The number of its leaves, rules or lines."""
        return len(self.rules)

    @property
    def terms(self) -> int:
        """How much there is to read: the bounds and values of its tests, and one for all other rows."""
        return 1 + sum(condition.terms for condition in self.conditions)

    @property
    def conditions(self) -> list[Condition]:
        """All its tests of the source's columns."""
        return [condition for rule in self.rules for condition in rule.conditions]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    @property
    def outcomes(self) -> list[Any]:
        """The outcome of each rule. They are of the kind that the model's objective makes."""
        return [rule.outcome for rule in self.rules]

    @property
    def telling_rules(self) -> Sequence[Rule]:
        """The rules whose conditions say, by the source's columns, which rows they have."""
        return ()

    @property
    def has_default_rule(self) -> bool:
        """Whether a rule without conditions takes only the rows that the others leave."""
        return False

    def with_outcomes(self, outcomes: Iterable[Outcome]) -> Self:
        """A copy whose rules have these outcomes."""
        rules = (replace(rule, outcome=outcome) for rule, outcome in zip(self.rules, outcomes, strict=True))
        return replace(self, rules=tuple(rules))

    @abstractmethod
    def with_scale(self, name: str, scale: Scale) -> Self:
        """A copy that reads a column's text by another scale."""

    def condition_sql(self, conditions: Sequence[Condition], dialect: Dialect, columns: Columns) -> str:
        """The SQL for the rows that meet the conditions of one of its rules or nodes."""
        return conjunction(conditions, dialect, columns)

    def earlier_rules(self, number: int) -> Sequence[Rule]:
        """The rules that take their rows before the one with this number can."""
        return ()

    @abstractmethod
    def prediction_sql(self, objective: Predicted[Any], dialect: Dialect, columns: Columns) -> str:
        """One expression for a row's prediction."""

    @abstractmethod
    def further_sql(self, label: int, dialect: Dialect, columns: Columns) -> dict[str, str]:
        """By name, one expression for each of `probability` and `points`, as far as it has them."""

    @abstractmethod
    def answer_names(self, objective: Predicted[Any]) -> tuple[str, ...]:
        """The names of the answers that it gives for each row."""

    @abstractmethod
    def answered(self, objective: Predicted[Any], rows: Unscored) -> Answered:
        """The rows with their answers, and last with any reason."""


class Partition(Structure):
    """A structure whose rules give the answers themselves."""

    @property
    def telling_rules(self) -> Sequence[Rule]:
        return [rule for rule in self.rules if rule.conditions]

    @abstractmethod
    def case_sql(self, answers: Iterable[str], dialect: Dialect, columns: Columns) -> str:
        """An expression that gives each row the answer of the rule that decides it."""

    def with_scale(self, name: str, scale: Scale) -> Self:
        rules = (replace(rule, conditions=rescaled(rule.conditions, name, scale)) for rule in self.rules)
        return replace(self, rules=tuple(rules))

    def prediction_sql(self, objective: Predicted[Any], dialect: Dialect, columns: Columns) -> str:
        predictions = (objective.prediction_sql(outcome, dialect) for outcome in self.outcomes)
        return self.case_sql(predictions, dialect, columns)

    def further_sql(self, label: int, dialect: Dialect, columns: Columns) -> dict[str, str]:
        chances = [chance for rule in self.rules if (chance := rule.outcome.probability(label)) is not None]
        if not chances:
            return {}
        return {"probability": self.case_sql(map(dialect.double, chances), dialect, columns)}

    def answer_names(self, objective: Predicted[Any]) -> tuple[str, ...]:
        return objective.answer_names

    def answered(self, objective: Predicted[Any], rows: Unscored) -> Answered:
        dialect = rows.dialect
        matched = dialect.quote(free_name(f"{OWN_PREFIX}matched", rows.names))
        rule_sql = self.case_sql((str(rule.number) for rule in self.rules), dialect, rows.columns)
        answers = objective.answers(self.outcomes, matched, rows.label, dialect)
        if rows.reasons is not None:
            reasons = [dialect.literal(reason, ValueType.TEXT) for reason in rows.reasons]
            answers.append(dialect.unbounded_text(dialect.nth(reasons, matched)))
        return Answered(dialect.with_column(rows.query, rule_sql, matched), matched, answers)


class RuleSet(Partition):
    """An ordered list of rules. The first that matches a row decides, and the last takes what is left."""

    kind = "rules"

    @property
    def has_default_rule(self) -> bool:
        return len(self.rules) > 1

    def earlier_rules(self, number: int) -> Sequence[Rule]:
        return self.rules[: number - 1]

    def case_sql(self, answers: Iterable[str], dialect: Dialect, columns: Columns) -> str:
        return list_case([rule.conditions for rule in self.rules], answers, dialect, columns)


@dataclass(frozen=True)
class Tree(Partition):
    """A decision tree. Its rules are its leaves, so they never overlap."""

    root: TreeNode

    kind = "tree"

    @classmethod
    def of(cls, root: TreeNode) -> Self:
        """The tree that has this root."""
        return cls(leaf_rules(root), root)

    @property
    def terms(self) -> int:
        """Its leaves, and for each split the further values of its shortest list."""
        splits = (visit.node.children for visit in visits(self.root) if visit.node.children)
        lists = ([child.condition.terms for child in children if child.condition] for children in splits)
        return self.size + sum(min(lengths) - 1 for lengths in lists)

    def with_outcomes(self, outcomes: Iterable[Outcome]) -> Self:
        return self.of(with_leaves(self.root, iter(outcomes)))

    def with_scale(self, name: str, scale: Scale) -> Self:
        def changed(node: TreeNode) -> TreeNode:
            condition = node.condition and rescaled([node.condition], name, scale)[0]
            return TreeNode(condition, node.outcome, tuple(map(changed, node.children)))

        return replace(super().with_scale(name, scale), root=changed(self.root))

    def case_sql(self, answers: Iterable[str], dialect: Dialect, columns: Columns) -> str:
        return tree_case(self.root, answers, dialect, columns)
