"""The results that predict, rule sets and trees, and their stored rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

from sqlmine.base.errors import SqlmineError, find_name
from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import Role
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect, dialect_named
from sqlmine.model.conditions import (
    TEST_COLUMNS,
    Columns,
    Condition,
    condition_records,
    conjunction,
    read_conditions,
    unmatched_by,
)
from sqlmine.model.models import Model
from sqlmine.model.rules import (
    Forecast,
    Outcome,
    Rule,
    TreeNode,
    leaf_rules,
    visits,
    with_leaves,
    with_priors,
)
from sqlmine.model.scores import Verdict
from sqlmine.model.storage import Storage, StoredRows, stored
from sqlmine.model.summaries import COLUMN_SUMMARIES, ColumnSummary
from sqlmine.model.tables import INTEGER, NUMBER, TEXT, Record, Table
from sqlmine.model.wording import Wording
from sqlmine.source.backtest import recipe_at
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff, Formula
from sqlmine.source.derived.cutoff import TODAY, checked_day, checked_moment
from sqlmine.source.recipe import Recipe

STRAY_ROWS = 10
"""Among many classes, one with fewer rows is more likely a typo than the point."""
_SEGMENT = dict.fromkeys(["condition_text", "condition_sql", "prediction"], TEXT)
_SEGMENT |= {"support": INTEGER, "confidence": NUMBER}
_LIFTS = {"lift": NUMBER, "held_out_lift": NUMBER}
_AMOUNTS = {
    "weight": NUMBER,
    "mean": NUMBER,
    "low": NUMBER.of("forecast.low"),
    "high": NUMBER.of("forecast.high"),
    "total": NUMBER.of("summed"),
    "total_share": NUMBER,
}
RULES = Table("sqlmine_rules", rule=INTEGER, **_SEGMENT, **_LIFTS, **_AMOUNTS)
CONDITIONS = Table("sqlmine_conditions", rule=INTEGER, **TEST_COLUMNS)
_COUNTS = {"class": TEXT, "row_count": INTEGER, "weight": NUMBER}
CLASSES = Table("sqlmine_classes", rule=INTEGER, ordinal=INTEGER, **_COUNTS, **_LIFTS, probability=NUMBER)
NODES = Table("sqlmine_nodes", node=INTEGER, parent=INTEGER, depth=INTEGER, rule=INTEGER, **_SEGMENT)
BRANCHES = Table("sqlmine_branches", node=INTEGER, **TEST_COLUMNS)


def _rule_records(rules: Sequence[Rule], model: "Predictor") -> Iterator[Record]:
    for rule in rules:
        lifts = {} if model.is_amount else _lifts(model, rule, rule.outcome.prediction)
        cells = _segment(model, rule.conditions, rule.outcome) | lifts
        yield RULES.record(
            rule.outcome, rule=rule.number, total_share=model.summed_share(rule.outcome), **cells
        )


def _condition_records(rules: Sequence[Rule], _: object) -> Iterator[Record]:
    for rule in rules:
        records = condition_records(CONDITIONS, rule.conditions, rule=rule.number)
        yield from (record for record in records if record["operator"] != "seen")


def _class_records(rules: Sequence[Rule], model: "Predictor") -> Iterator[Record]:
    for rule in rules:
        rows, weights = rule.outcome.rows, rule.outcome.weights
        for label, name in enumerate(model.classes):
            counts = {"class": name, "row_count": rows[label], "weight": weights[label]}
            counts["probability"] = rule.outcome.probabilities[label]
            yield CLASSES.record(rule=rule.number, ordinal=label + 1, **counts, **_lifts(model, rule, label))


def _node_records(root: TreeNode, model: "Predictor") -> Iterator[Record]:
    for visit in visits(root):
        place = {"node": visit.number, "parent": visit.parent, "depth": visit.depth, "rule": visit.rule}
        yield NODES.record(**place, **_segment(model, visit.conditions, visit.node.outcome))


def _branch_records(root: TreeNode, _: object) -> Iterator[Record]:
    for visit in visits(root):
        yield from condition_records(BRANCHES, visit.path[-1:], node=visit.number)


def _segment(model: "Predictor", conditions: Sequence[Condition], outcome: Outcome) -> Record:
    return {
        "condition_text": model.in_words(conditions),
        "condition_sql": model.condition_sql(conditions, dialect_named(model.dialect)),
        "prediction": model.prediction_text(outcome),
        "support": outcome.support,
        "confidence": None if model.is_amount else outcome.confidence,
    }


def _lifts(model: "Predictor", rule: Rule, label: int) -> Record:
    held_out = rule.held_out_lifts[label] if rule.held_out_lifts else None
    return {"lift": model.lift(rule.outcome, label), "held_out_lift": held_out}


def _read_classes(stored_rows: StoredRows) -> tuple[str, ...]:
    return tuple(row["class"] for row in stored_rows.groups(CLASSES, "rule")[1])


def _read_rules(stored_rows: StoredRows) -> tuple[Rule, ...]:
    tests = stored_rows.groups(CONDITIONS, "rule")
    counts = stored_rows.groups(CLASSES, "rule")
    rules = []
    for row in stored_rows.rows(RULES):
        if class_rows := counts[row["rule"]]:
            by_class = map(itemgetter("row_count", "weight", "probability", "held_out_lift"), class_rows)
            rows, weights, probabilities, lifts = zip(*by_class, strict=True)
            outcome = Outcome(
                stored_rows.value("classes").index(row["prediction"]), rows, weights, probabilities
            )
        else:
            lifts = ()
            forecast = Forecast(float(row["prediction"]), row["low"], row["high"])
            outcome = Outcome(0, (row["support"],), (row["weight"],), mean=row["mean"], forecast=forecast)
        outcome = replace(outcome, summed=row["total"])
        conditions = tuple(read_conditions(tests[row["rule"]], stored_rows.value("scales")))
        rules.append(Rule(row["rule"], conditions, outcome, () if None in lifts else lifts))
    return tuple(rules)


def _read_tree(stored_rows: StoredRows) -> TreeNode:
    leaves = {rule.number: rule.outcome for rule in _read_rules(stored_rows)}
    classes = stored_rows.value("classes")
    tests = stored_rows.groups(BRANCHES, "node")
    children: dict[int | None, list[TreeNode]] = defaultdict(list)
    # Nodes are numbered depth first, so going backwards meets every child before its parent.
    for row in reversed(stored_rows.rows(NODES)):
        below = tuple(reversed(children[row["node"]]))
        label = classes.index(row["prediction"]) if classes else 0
        outcome = Outcome.total(label, [child.outcome for child in below]) if below else leaves[row["rule"]]
        condition = next(read_conditions(tests[row["node"]], stored_rows.value("scales")), None)
        children[row["parent"]].append(TreeNode(condition, outcome, below))
    return children[None][0]


def _read_leaves(stored_rows: StoredRows) -> tuple[Rule, ...]:
    """Read a tree's rules. Their conditions come from the branches, which alone list the values seen."""
    leaves = zip(_read_rules(stored_rows), leaf_rules(stored_rows.value("tree")), strict=True)
    return tuple(replace(rule, conditions=leaf.conditions) for rule, leaf in leaves)


_RULE_WRITERS = {RULES: _rule_records, CONDITIONS: _condition_records, CLASSES: _class_records}


@dataclass(frozen=True, kw_only=True, repr=False)
class Predictor(Model):
    """Rules that give every row a class or an amount. The first that matches a row decides."""

    main_table = RULES

    classes: tuple[str, ...] = stored(Storage(_read_classes, {}))
    """The names of the classes; empty for an amount."""
    rules: tuple[Rule, ...] = stored(
        Storage(lambda stored_rows: with_priors(_read_rules(stored_rows)), _RULE_WRITERS)
    )
    summaries: Mapping[str, ColumnSummary] = stored(COLUMN_SUMMARIES, dict)
    """How each column was spread in training. None are stored before format 4."""

    @property
    def leaves(self) -> int:
        """The model's size: the number of its leaves or rules."""
        return len(self.rules)

    @property
    def is_amount(self) -> bool:
        """Whether it predicts an amount, not a class."""
        return not self.classes

    def prediction_text(self, outcome: Outcome) -> str:
        """The predicted class or amount, spelled exactly. Above the leaves, an amount is the mean."""
        if not self.is_amount:
            return self.classes[outcome.prediction]
        return number_text(outcome.forecast.prediction if outcome.forecast else outcome.rate(0))

    def summed_share(self, outcome: Outcome) -> float | None:
        """The share that some rows have of the total of --sum's column.

        None if there is no such column, or if its gains and losses all but cancel.
        """
        whole = self.whole.summed
        gross = sum(abs(rule.outcome.summed or 0) for rule in self.rules)
        if outcome.summed is not None and whole and abs(whole) > gross / 10:
            return outcome.summed / whole
        return None

    def with_outcomes(self, outcomes: Sequence[Outcome]) -> Self:
        """A copy whose rules have these outcomes."""
        rules = (replace(rule, outcome=outcome) for rule, outcome in zip(self.rules, outcomes, strict=True))
        return replace(self, rules=tuple(rules))

    @cached_property
    def whole(self) -> Outcome:
        """The outcome of all the training rows together."""
        return Outcome.total(0, [rule.outcome for rule in self.rules])

    @cached_property
    def class_shares(self) -> list[float]:
        """Each class's share of the training rows, by weight."""
        return list(map(self.whole.share, range(len(self.classes))))

    @property
    def is_weighted(self) -> bool:
        """Whether a column gave the training rows their weights."""
        return any(column.role is Role.WEIGHT for column in self.columns)

    @property
    def rarest_class(self) -> int:
        """The class with the least weight; in a tie, the last."""
        return min(reversed(range(len(self.classes))), key=self.class_shares.__getitem__)

    @cached_property
    def positive(self) -> int | None:
        """The class of interest: as --positive named it, or the rarest. None among many that it predicts."""
        if self.is_amount:
            return None
        if "positive" in self.settings:
            return self.classes.index(self.settings["positive"])
        always_the_same = len(self.rules) > 1 and len({rule.outcome.prediction for rule in self.rules}) == 1
        only_ranks = always_the_same or (self.validation and self.validation.verdict is Verdict.RANKS)
        is_stray = self.whole.rows[self.rarest_class] < STRAY_ROWS
        return self.rarest_class if len(self.classes) <= 2 or (only_ranks and not is_stray) else None

    @property
    def scored_class(self) -> int:
        """The class whose probability `predict` gives."""
        return self.rarest_class if self.positive is None else self.positive

    def class_shown(self, outcome: Outcome) -> int:
        """The class whose rate and lift stand beside a rule."""
        return outcome.prediction if self.positive is None else self.positive

    def with_positive(self, typed: object) -> Self:
        """A copy with the class of interest that the user named, if any."""
        if typed is None:
            return self
        if self.is_amount:
            raise SqlmineError(f"'{self.name}' predicts an amount, so --positive has no class to name.")
        return replace(
            self, settings={**self.settings, "positive": find_name("class", str(typed), self.classes)}
        )

    @property
    def conditions(self) -> list[Condition]:
        """All its tests of the source's columns."""
        return [condition for rule in self.rules for condition in rule.conditions]

    def own_columns(self, dialect: Dialect) -> Columns:
        """The SQL and type of each tested column, over `source_sql`."""
        return {
            name: (self.column_sql(name, dialect), column_type)
            for name, column_type in self.tested_columns.items()
        }

    @cached_property
    def tested_columns(self) -> dict[str, ValueType]:
        """The columns that scoring reads."""
        return {condition.column: condition.type for condition in self.conditions}

    @cached_property
    def calendar_columns(self) -> set[str]:
        """Dates, weekdays and months, in which one night's rows always differ from the training rows."""
        date_parts = (Formula.WEEKDAY, Formula.MONTH)
        derived = {
            addition.name
            for addition in self.derived
            if isinstance(addition, Computed) and addition.formula in date_parts
        }
        return derived | {column.name for column in self.columns if column.type.is_moment}

    def condition_sql(self, conditions: Sequence[Condition], dialect: Dialect) -> str:
        """The SQL for the rows that meet the conditions, over `source_sql`."""
        columns = {test.column: (self.column_sql(test.column, dialect), test.type) for test in conditions}
        return conjunction(conditions, dialect, columns)

    def rows_sql(self, conditions: Sequence[Condition], rule: int | None, dialect: Dialect) -> str:
        """The SQL for the rows that a rule or node counts, over `source_sql`.

        In a rule set, those are what the earlier rules left.
        """
        matching = self.condition_sql(conditions, dialect)
        if not (isinstance(self, RuleSet) and rule and rule > 1):
            return matching
        earlier = (
            self.condition_sql(earlier_rule.conditions, dialect) for earlier_rule in self.rules[: rule - 1]
        )
        unmatched = unmatched_by(earlier)
        return f"{matching} AND {unmatched}" if conditions else unmatched

    def column_sql(self, name: str, dialect: Dialect, computed: str | None = None) -> str:
        """A column of the source, or the SQL that computes it, as its thresholds are meant in any zone."""
        sql = computed or dialect.quote(name)
        learned_type = self._zoned_types.get(name)
        if self.time_zone and learned_type:
            return dialect.compared_time(sql, learned_type, self.time_zone)
        return sql

    @cached_property
    def _zoned_types(self) -> dict[str, ValueType]:
        return {column.name: column.type for column in self.columns if column.is_zoned}

    def in_own_zone(self) -> Self:
        """A copy with every derived column told the model's zone, which other rows may need."""
        return self._with_derived(zone=self.time_zone)

    def _with_derived(self, **changes: Any) -> Self:
        additions = (
            replace(addition, **changes) if isinstance(addition, Computed | ChildAggregates) else addition
            for addition in self.recipe.additions
        )
        return replace(self, recipe=Recipe(tuple(additions)))

    def with_scale(self, name: str, scale: Scale) -> Self:
        """A copy that reads a column's text by another scale."""

        def changed(condition: Condition) -> Condition:
            return replace(condition, scale=scale) if condition.column == name else condition

        return self._with_conditions(changed)

    def _with_conditions(self, change: Callable[[Condition], Condition]) -> Self:
        rules = (replace(rule, conditions=tuple(map(change, rule.conditions))) for rule in self.rules)
        return replace(self, rules=tuple(rules))

    def lift(self, outcome: Outcome, label: int) -> float:
        """How many times as common a class is here as in the whole table."""
        return outcome.share(label) / self.class_shares[label] if self.class_shares[label] else 0.0

    @cached_property
    def shows_held_out_lifts(self) -> bool:
        """Whether any lift on held-out rows differs from that in training.

        Where the held-out rows bear the rates out, the training lifts are the best estimate.
        """
        return any(
            abs(lift - self.lift(rule.outcome, label)) >= 0.005
            for rule in self.rules
            for label, lift in enumerate(rule.held_out_lifts)
        )

    def in_words(self, conditions: Sequence[Condition], *, brief: bool = False) -> str:
        """The conditions as a phrase. If `brief`, lists take their shorter side, and are cut short."""
        words = self._wording.brief(conditions) if brief else self._wording.exact(conditions)
        if words:
            return words
        return "any other row" if len(self.rules) > 1 and isinstance(self, RuleSet) else "any row"

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of(
            self.columns, self.summaries, self.scales, is_sample="searched_rows" in self.settings
        )

    def as_of(self, moment: str | None) -> Self:
        """A copy that measures child rows at another moment than it was learned at."""
        if moment is None:
            return self
        if not any(isinstance(addition, ChildAggregates) and addition.cutoff for addition in self.derived):
            raise SqlmineError(
                f"'{self.name}' counts no child rows up to a date, so --as-of would change nothing."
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


class RuleSet(Predictor):
    """An ordered list of rules, of which the last takes the rows that no other matches."""

    kind = "rules"


@dataclass(frozen=True, kw_only=True, repr=False)
class Tree(Predictor):
    """A decision tree. Its rules are its leaves, so they never overlap."""

    kind = "tree"

    rules: tuple[Rule, ...] = stored(Storage(_read_leaves, _RULE_WRITERS))
    tree: TreeNode = stored(Storage(_read_tree, {NODES: _node_records, BRANCHES: _branch_records}))

    def with_outcomes(self, outcomes: Sequence[Outcome]) -> Self:
        return replace(super().with_outcomes(outcomes), tree=with_leaves(self.tree, iter(outcomes)))

    def _with_conditions(self, change: Callable[[Condition], Condition]) -> Self:
        def changed(node: TreeNode) -> TreeNode:
            return TreeNode(
                node.condition and change(node.condition), node.outcome, tuple(map(changed, node.children))
            )

        return replace(super()._with_conditions(change), tree=changed(self.tree))


def as_predictor(model: Model) -> Predictor:
    """The model itself, or an error if it is of a kind that predicts nothing."""
    if not isinstance(model, Predictor):
        raise SqlmineError(
            f"'{model.name}' ({model.kind}) predicts nothing. Name a tree, rule set or scorecard."
        )
    return model
