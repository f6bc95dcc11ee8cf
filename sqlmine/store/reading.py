"""A model from its rows of the stored tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from sqlmine.model.conditions import Condition
from sqlmine.model.findings import Approximation, ColumnRole, Dependency, Role, Step
from sqlmine.model.result import Model
from sqlmine.model.rules import Node, Outcome, Rule, leaf_rules, with_priors
from sqlmine.model.scales import PlacedTerm, Scale
from sqlmine.model.scores import Confusion, Estimate, Validation, Verdict
from sqlmine.model.tracking import Axis, PairSums, Tracking
from sqlmine.store.recipes import recipe_from
from sqlmine.store.records import Record, Tables, csv_fields, grouped, in_order
from sqlmine.store.schema import MODELS
from sqlmine.table.terms import Term
from sqlmine.values import ValueType


def model_from(name: str, tables: Tables) -> Model:
    [head] = tables[MODELS]
    scales = _scales(tables)
    counts = grouped(tables["sqlmine_classes"], "rule")
    classes = tuple(row["class"] for row in counts[1])
    tests = grouped(tables["sqlmine_conditions"], "rule")
    rules = tuple(
        Rule(
            row["rule"], _conditions(tests[row["rule"]], scales), _outcome(row, classes, counts[row["rule"]])
        )
        for row in sorted(tables["sqlmine_rules"], key=itemgetter("rule"))
    )
    tree = _tree(tables, rules, classes, scales)
    return Model(
        name=name,
        kind=head["kind"],
        algorithm=head["algorithm"],
        source=head["source"],
        source_table=head["source_table"] and csv_fields(head["source_table"]),
        source_sql=head["source_sql"],
        recipe=recipe_from(tables, head["dialect"]),
        dialect=head["dialect"],
        target=head["target"],
        target_type=head["target_type"] and ValueType(head["target_type"]),
        row_count=head["row_count"],
        skipped_rows=head["skipped_rows"],
        settings=json.loads(head["settings"]),
        created_at=head["created_at"],
        columns=tuple(map(_column, in_order(tables["sqlmine_columns"]))),
        dependencies=tuple(map(_dependency, in_order(tables["sqlmine_dependencies"]))),
        notes=tuple(row["note"] for row in in_order(tables["sqlmine_notes"])),
        keys=tuple(csv_fields(row["key_columns"]) for row in in_order(tables["sqlmine_keys"])),
        steps=tuple(map(_step, sorted(tables["sqlmine_selections"], key=itemgetter("step")))),
        approximations=tuple(
            Approximation(row["class"], row["lower_rows"], row["upper_rows"])
            for row in in_order(tables["sqlmine_approximations"])
        ),
        tracking=_tracking(head, tables) if head["copy_table"] else None,
        scales=scales,
        classes=classes,
        tree=tree,
        rules=tuple(
            replace(rule, held_out_lifts=_held_out(counts[rule.number]))
            for rule in (leaf_rules(tree) if tree else with_priors(rules))
        ),
        validation=_validation(head, tables["sqlmine_confusion"]),
    )


def _column(row: Record) -> ColumnRole:
    return ColumnRole(
        row["column_name"],
        ValueType(row["value_type"]),
        Role(row["role"]),
        bool(row["used"]),
        row["reason"],
        row["distinct_values"],
        row["missing_rows"],
        row["importance"],
        row["auc_alone"],
        row["warning"],
    )


def _dependency(row: Record) -> Dependency:
    return Dependency(csv_fields(row["lhs"]), row["rhs"], row["g3"], row["mu_plus"], bool(row["accident"]))


def _step(row: Record) -> Step:
    is_core = None if row["core"] is None else bool(row["core"])
    return Step(row["column_name"], row["score"], row["accuracy"], bool(row["selected"]), is_core)


def _tracking(head: Record, tables: Tables) -> Tracking:
    types = {row["column_name"]: ValueType(row["value_type"]) for row in tables["sqlmine_columns"]}
    rows = in_order(tables["sqlmine_tracking"])
    names = [row["column_name"] for row in rows]
    axes = (
        Axis(name, types[name], None if row["low"] is None else (row["low"], row["high"]))
        for name, row in zip(names, rows, strict=True)
    )
    steps = sorted((row["reduct_step"], place) for place, row in enumerate(rows) if row["reduct_step"])
    sums = {
        frozenset(map(names.index, csv_fields(row["column_set"]))): PairSums(row["apart"], row["together"])
        for row in in_order(tables["sqlmine_distances"])
    }
    key, reduct = csv_fields(head["copy_key"]), tuple(place for _, place in steps)
    return Tracking(head["copy_table"], key, head["sample_rate"], tuple(axes), reduct, sums)


def _held_out(counts: Sequence[Record]) -> tuple[float, ...]:
    return tuple(count["held_out_lift"] for count in counts if count["held_out_lift"] is not None)


def _outcome(row: Record, classes: Sequence[str], counts: Sequence[Record]) -> Outcome:
    rows, weights = (tuple(count[column] for count in counts) for column in ("row_count", "weight"))
    return Outcome(classes.index(row["prediction"]), rows, weights)


def _scales(tables: Tables) -> dict[str, Scale]:
    def placed(row: Record) -> PlacedTerm:
        term = Term(row["term"], row["kind"] == "word", csv_fields(row["spellings"]), row["row_count"])
        return PlacedTerm(term, row["point"], row["low"], row["high"])

    terms = grouped(tables["sqlmine_terms"], "column_name")
    return {
        row["column_name"]: Scale(tuple(map(placed, terms[row["column_name"]])), row["role"] == Role.MIXED)
        for row in in_order(tables["sqlmine_columns"])
        if row["scaled"]
    }


def _conditions(tests: Sequence[Record], scales: Mapping[str, Scale]) -> tuple[Condition, ...]:
    return tuple(_condition(own, scales) for own in grouped(tests, "column_name").values())


def _condition(tests: Sequence[Record], scales: Mapping[str, Scale]) -> Condition:
    values = {
        operator: tuple(row["value"] for row in rows) for operator, rows in grouped(tests, "operator").items()
    }
    return Condition(
        tests[0]["column_name"],
        ValueType(tests[0]["value_type"]),
        bool(tests[0]["matches_null"]),
        above=values.get(">", (None,))[0],
        at_most=values.get("<=", (None,))[0],
        among=() if "is null" in values else values.get("in"),
        excluded=values.get("not in", ()),
        remaining=values.get("seen", ()),
        scale=scales.get(tests[0]["column_name"]),
    )


def _tree(
    tables: Tables, rules: Sequence[Rule], classes: Sequence[str], scales: Mapping[str, Scale]
) -> Node | None:
    tests = grouped(tables["sqlmine_branches"], "node")
    children: dict[int | None, list[Node]] = defaultdict(list)
    # Nodes are numbered depth first, so going backwards meets every child before its parent.
    for row in sorted(tables["sqlmine_nodes"], key=itemgetter("node"), reverse=True):
        below = tuple(reversed(children[row["node"]]))
        prediction = classes.index(row["prediction"])
        outcome = (
            Outcome.total(prediction, [child.outcome for child in below])
            if below
            else rules[row["rule"] - 1].outcome
        )
        condition = _condition(tests[row["node"]], scales) if row["parent"] else None
        children[row["parent"]].append(Node(condition, outcome, below))
    return next(iter(children[None]), None)


def _validation(head: Record, cells: Sequence[Record]) -> Validation | None:
    if head["validation"] is None:
        return None
    classes = tuple(grouped(cells, "actual"))
    weights = {(cell["actual"], cell["predicted"]): cell["weight"] for cell in cells}
    matrix = tuple(
        tuple(weights.get((actual, predicted), 0.0) for predicted in classes) for actual in classes
    )
    return Validation(
        method=head["validation"],
        confusion=Confusion(classes, matrix),
        mean_leaves=head["mean_leaves"],
        group_by=head["group_by"],
        accuracy_interval=(head["accuracy_low"], head["accuracy_high"]),
        auc=Estimate(head["auc"], head["auc_low"], head["auc_high"]),
        top_tenth_lift=head["top_tenth_lift"],
        verdict=Verdict(head["verdict"]),
        accuracy_by_row=head["accuracy_by_row"],
    )
