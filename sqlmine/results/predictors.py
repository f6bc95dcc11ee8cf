"""The results that predict, rule sets and trees, and their stored rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

from sqlmine.engines import Dialect, dialect_named
from sqlmine.errors import SqlmineError, find_name
from sqlmine.profile.roles import Role
from sqlmine.results.columns import Scale, number_text
from sqlmine.results.conditions import (
    TEST_COLUMNS,
    Columns,
    Condition,
    condition_records,
    conjunction,
    read_conditions,
    unmatched_by,
)
from sqlmine.results.models import Model
from sqlmine.results.rules import (
    Forecast,
    Outcome,
    Rule,
    TreeNode,
    leaf_rules,
    visits,
    with_leaves,
    with_priors,
)
from sqlmine.results.scores import Verdict
from sqlmine.results.storage import Reader, Storage, stored
from sqlmine.results.summaries import COLUMN_SUMMARIES, ColumnSummary
from sqlmine.results.tables import INTEGER, NUMBER, TEXT, Record, Table
from sqlmine.results.wording import Wording
from sqlmine.source.backtest import recipe_at
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff, Formula
from sqlmine.source.derived.cutoff import TODAY, checked_day, checked_moment
from sqlmine.source.recipe import Recipe
from sqlmine.values import ValueType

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
    text, sql = model.in_words(conditions), model.condition_sql(conditions, dialect_named(model.dialect))
    cells = {"condition_text": text, "condition_sql": sql, "prediction": model.prediction_text(outcome)}
    return cells | {"support": outcome.support, "confidence": None if model.is_amount else outcome.confidence}


def _lifts(model: "Predictor", rule: Rule, label: int) -> Record:
    held_out = rule.held_out_lifts[label] if rule.held_out_lifts else None
    return {"lift": model.lift(rule.outcome, label), "held_out_lift": held_out}


def _read_classes(reader: Reader) -> tuple[str, ...]:
    return tuple(row["class"] for row in reader.groups(CLASSES, "rule")[1])


def _read_rules(reader: Reader) -> tuple[Rule, ...]:
    tests, counts, rules = reader.groups(CONDITIONS, "rule"), reader.groups(CLASSES, "rule"), []
    for row in reader.rows(RULES):
        if own := counts[row["rule"]]:
            by_class = map(itemgetter("row_count", "weight", "probability", "held_out_lift"), own)
            rows, weights, probabilities, lifts = zip(*by_class, strict=True)
            outcome = Outcome(reader.value("classes").index(row["prediction"]), rows, weights, probabilities)
        else:
            forecast, lifts = Forecast(float(row["prediction"]), row["low"], row["high"]), ()
            outcome = Outcome(0, (row["support"],), (row["weight"],), mean=row["mean"], forecast=forecast)
        outcome = replace(outcome, summed=row["total"])
        conditions = tuple(read_conditions(tests[row["rule"]], reader.value("scales")))
        rules.append(Rule(row["rule"], conditions, outcome, () if None in lifts else lifts))
    return tuple(rules)


def _read_tree(reader: Reader) -> TreeNode:
    leaves = {rule.number: rule.outcome for rule in _read_rules(reader)}
    classes, tests = reader.value("classes"), reader.groups(BRANCHES, "node")
    children: dict[int | None, list[TreeNode]] = defaultdict(list)
    # Nodes are numbered depth first, so going backwards meets every child before its parent.
    for row in reversed(reader.rows(NODES)):
        below, label = (
            tuple(reversed(children[row["node"]])),
            classes.index(row["prediction"]) if classes else 0,
        )
        outcome = Outcome.total(label, [one.outcome for one in below]) if below else leaves[row["rule"]]
        condition = next(read_conditions(tests[row["node"]], reader.value("scales")), None)
        children[row["parent"]].append(TreeNode(condition, outcome, below))
    return children[None][0]


def _read_leaves(reader: Reader) -> tuple[Rule, ...]:
    """A leaf's conditions come from the branches, which alone list the values seen in training."""
    leaves = zip(_read_rules(reader), leaf_rules(reader.value("tree")), strict=True)
    return tuple(replace(rule, conditions=leaf.conditions) for rule, leaf in leaves)


_RULE_WRITERS = {RULES: _rule_records, CONDITIONS: _condition_records, CLASSES: _class_records}


@dataclass(frozen=True, kw_only=True, repr=False)
class Predictor(Model):
    """Rules that give every row a class or an amount. The first that matches a row decides."""

    main_table = RULES

    classes: tuple[str, ...] = stored(Storage(_read_classes, {}))
    """None for an amount."""
    rules: tuple[Rule, ...] = stored(Storage(lambda reader: with_priors(_read_rules(reader)), _RULE_WRITERS))
    summaries: Mapping[str, ColumnSummary] = stored(COLUMN_SUMMARIES, dict)
    """None are stored before format 4."""

    @property
    def leaves(self) -> int:
        return len(self.rules)

    @property
    def is_amount(self) -> bool:
        return not self.classes

    def prediction_text(self, outcome: Outcome) -> str:
        """In its exact spelling. Above the leaves of a tree for an amount, it is the mean."""
        if not self.is_amount:
            return self.classes[outcome.prediction]
        return number_text(outcome.forecast.prediction if outcome.forecast else outcome.rate(0))

    def summed_share(self, outcome: Outcome) -> float | None:
        """None also where gains and losses all but cancel."""
        whole, gross = self.whole.summed, sum(abs(rule.outcome.summed or 0) for rule in self.rules)
        return (
            outcome.summed / whole
            if outcome.summed is not None and whole and abs(whole) > gross / 10
            else None
        )

    def with_outcomes(self, outcomes: Sequence[Outcome]) -> Self:
        rules = (replace(rule, outcome=one) for rule, one in zip(self.rules, outcomes, strict=True))
        return replace(self, rules=tuple(rules))

    @cached_property
    def whole(self) -> Outcome:
        """All the training rows."""
        return Outcome.total(0, [rule.outcome for rule in self.rules])

    @cached_property
    def class_shares(self) -> list[float]:
        return list(map(self.whole.share, range(len(self.classes))))

    @property
    def is_weighted(self) -> bool:
        return any(column.role is Role.WEIGHT for column in self.columns)

    @property
    def rarest_class(self) -> int:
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
        """The tested columns, over `source_sql`."""
        return {name: (self.column_sql(name, dialect), kind) for name, kind in self.tested_columns.items()}

    @cached_property
    def tested_columns(self) -> dict[str, ValueType]:
        """The columns that scoring reads."""
        return {condition.column: condition.type for condition in self.conditions}

    @cached_property
    def calendar_columns(self) -> set[str]:
        """Dates, weekdays and months, in which one night's rows always differ from the training rows."""
        parts = (Formula.WEEKDAY, Formula.MONTH)
        derived = {one.name for one in self.derived if isinstance(one, Computed) and one.formula in parts}
        return derived | {column.name for column in self.columns if column.type.is_moment}

    def condition_sql(self, conditions: Sequence[Condition], dialect: Dialect) -> str:
        """Over `source_sql`."""
        columns = {one.column: (self.column_sql(one.column, dialect), one.type) for one in conditions}
        return conjunction(conditions, dialect, columns)

    def rows_sql(self, conditions: Sequence[Condition], rule: int | None, dialect: Dialect) -> str:
        """The same for the rows that are counted. In a rule set, those are what the earlier rules left."""
        own = self.condition_sql(conditions, dialect)
        if not (isinstance(self, RuleSet) and rule and rule > 1):
            return own
        earlier = (self.condition_sql(one.conditions, dialect) for one in self.rules[: rule - 1])
        return f"{own} AND " * bool(conditions) + unmatched_by(earlier)

    def column_sql(self, name: str, dialect: Dialect, computed: str | None = None) -> str:
        """A column of the source, or the SQL that computes it, as its thresholds are meant in any zone."""
        sql, zone, learned = computed or dialect.quote(name), self.time_zone, self._zoned_types.get(name)
        return dialect.compared_time(sql, learned, zone) if zone and learned else sql

    @cached_property
    def _zoned_types(self) -> dict[str, ValueType]:
        return {column.name: column.type for column in self.columns if column.is_zoned}

    def in_own_zone(self) -> Self:
        """The same, with every derived column told the model's zone, which other rows may need."""
        return self._with_derived(zone=self.time_zone)

    def _with_derived(self, **changes: Any) -> Self:
        additions = (
            replace(one, **changes) if isinstance(one, Computed | ChildAggregates) else one
            for one in self.recipe.additions
        )
        return replace(self, recipe=Recipe(tuple(additions)))

    def with_scale(self, name: str, scale: Scale) -> Self:
        """The same, reading a column's text by another scale."""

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
        """Not where the held-out rows bear the rates out: the training lifts are then the best estimate."""
        return any(
            abs(lift - self.lift(rule.outcome, label)) >= 0.005
            for rule in self.rules
            for label, lift in enumerate(rule.held_out_lifts)
        )

    def in_words(self, conditions: Sequence[Condition], *, brief: bool = False) -> str:
        otherwise = "any other row" if self.rules[1:] and isinstance(self, RuleSet) else "any row"
        return (self._wording.brief if brief else self._wording.exact)(conditions) or otherwise

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of(
            self.columns, self.summaries, self.scales, is_sample="searched_rows" in self.settings
        )

    def as_of(self, moment: str | None) -> Self:
        """The same, but measuring child rows at another moment than it was learned at."""
        if moment is None:
            return self
        if not any(isinstance(one, ChildAggregates) and one.cutoff for one in self.derived):
            raise SqlmineError(
                f"'{self.name}' counts no child rows up to a date, so --as-of would change nothing."
            )
        cutoff = (
            Cutoff(days=(str(checked_day(moment)),))
            if self.backtest
            else Cutoff(moment=checked_moment(moment))
        )
        return replace(self, recipe=recipe_at(self.recipe, cutoff))

    def up_to_now(self) -> Self:
        """The same as of today, where it learned at a fixed date. Plain totals then count all child rows."""
        today = replace(TODAY, zone=self.time_zone)
        if self.backtest:
            return replace(self, recipe=recipe_at(self.recipe, today))
        additions = (
            one.at(today if one.needs_cutoff else None)
            if isinstance(one, ChildAggregates) and one.cutoff and not one.cutoff.column
            else one
            for one in self.recipe.additions
        )
        return replace(self, recipe=Recipe(tuple(additions)))

    def for_scoring(self, moment: str | None) -> Self:
        return self.as_of(moment) if moment else self.up_to_now()


class RuleSet(Predictor):
    kind = "rules"


@dataclass(frozen=True, kw_only=True, repr=False)
class Tree(Predictor):
    """Its rules are its leaves, so they never overlap."""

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
    if not isinstance(model, Predictor):
        raise SqlmineError(
            f"'{model.name}' ({model.kind}) predicts nothing. Name a tree, rule set or scorecard."
        )
    return model
