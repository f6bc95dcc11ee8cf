"""The stored rows of what all predictors have, and of trees and rule sets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from sqlmine.engines import dialect_named
from sqlmine.model.conditions import Condition
from sqlmine.model.predictors import CutoffResult, Predictor
from sqlmine.model.rules import Rule, TreeNode, visits
from sqlmine.model.structure import RuleSet, Structure, Tree
from sqlmine.objectives.outcomes import Outcome
from sqlmine.store.schema.conditions import condition_records, read_conditions
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.objectives import OBJECTIVE_STORAGES, ObjectiveStorage
from sqlmine.store.schema.rules import BRANCHES, CLASSES, CONDITIONS, CONFUSION, NODES, RULES
from sqlmine.store.schema.segments import OVERVIEW_FIELDS
from sqlmine.store.schema.storage import Layout, Storage, StoredRows, Writers, list_of
from sqlmine.store.schema.tables import INTEGER, NUMBER, TEXT, Record, Table
from sqlmine.wording.models import ModelWording

CUTOFFS = Table(
    "sqlmine_cutoffs",
    ordinal=INTEGER,
    cutoff=TEXT,
    row_count=INTEGER.of("rows"),
    actual=NUMBER,
    expected=NUMBER,
    auc=NUMBER,
)


def _storage_of(model: Predictor) -> ObjectiveStorage:
    return OBJECTIVE_STORAGES[model.objective.name]


def _storage_named_in(stored_rows: StoredRows) -> ObjectiveStorage:
    return OBJECTIVE_STORAGES[stored_rows.head["objective"]]


def _describer(model: Predictor) -> Callable[[Sequence[Condition], Outcome], Record]:
    """Make the function that gives the cells which a rule and a node both have."""
    wording = ModelWording(model)
    dialect = dialect_named(model.dialect)
    columns = model.own_columns(dialect)
    return lambda conditions, outcome: {
        "condition_text": wording.conditions(conditions),
        "condition_sql": model.condition_sql(conditions, dialect, columns),
        "prediction": model.objective.prediction_text(outcome),
    }


def _rule_records(structure: Structure, model: Predictor) -> Iterator[Record]:
    described = _describer(model)
    for rule in structure.rules:
        outcome = rule.outcome
        cells = described(rule.conditions, outcome) | _storage_of(model).rule_cells(outcome, model)
        yield RULES.record(outcome, rule=rule.number, total_share=model.summed_share(outcome.summed), **cells)


def _condition_records(structure: Structure, _: object) -> Iterator[Record]:
    for rule in structure.rules:
        records = condition_records(CONDITIONS, rule.conditions, rule=rule.number)
        yield from (record for record in records if record["operator"] != "seen")


def _class_records(structure: Structure, model: Predictor) -> Iterator[Record]:
    for rule in structure.rules:
        yield from _storage_of(model).class_records(rule.number, rule.outcome, model)


def _node_records(tree: Tree, model: Predictor) -> Iterator[Record]:
    described = _describer(model)
    for visit in visits(tree.root):
        place = {"node": visit.number, "parent": visit.parent, "depth": visit.depth, "rule": visit.rule}
        yield NODES.record(visit.node.outcome, **place, **described(visit.conditions, visit.node.outcome))


def _branch_records(tree: Tree, _: object) -> Iterator[Record]:
    for visit in visits(tree.root):
        yield from condition_records(BRANCHES, visit.path[-1:], node=visit.number)


def read_rules(stored_rows: StoredRows) -> tuple[Rule, ...]:
    """The rules of a rule set, or the bands of a scorecard."""
    tests = stored_rows.groups(CONDITIONS, "rule")
    return tuple(
        Rule(number, tuple(read_conditions(tests[number], stored_rows.value("scales"))), outcome)
        for number, outcome in enumerate(_storage_named_in(stored_rows).read_rules(stored_rows), 1)
    )


def _read_tree(stored_rows: StoredRows) -> Tree:
    """Read a tree. Its conditions come from the branches, which alone list the values seen."""
    storage = _storage_named_in(stored_rows)
    leaves = storage.read_rules(stored_rows)
    tests = stored_rows.groups(BRANCHES, "node")
    children: dict[int | None, list[TreeNode]] = defaultdict(list)
    # Nodes are numbered depth first, so going backwards meets every child before its parent.
    for row in reversed(stored_rows.rows(NODES)):
        below = tuple(reversed(children[row["node"]]))
        if below:
            outcome = storage.read_node(stored_rows, row, [child.outcome for child in below])
        else:
            outcome = leaves[row["rule"] - 1]
        condition = next(read_conditions(tests[row["node"]], stored_rows.value("scales")), None)
        children[row["parent"]].append(TreeNode(condition, outcome, below))
    return Tree.of(children[None][0])


def predictor_fields(read: Callable[[StoredRows], Structure], writers: Writers) -> dict[str, Storage]:
    """The fields of a predictor, given its structure's reader and any tables besides those of its rules."""
    rule_writers = {RULES: _rule_records, CONDITIONS: _condition_records, CLASSES: _class_records}
    return {
        **COMMON_FIELDS,
        "validation": Storage(
            lambda stored_rows: _storage_named_in(stored_rows).read_validation(stored_rows),
            {CONFUSION: lambda validation, model: _storage_of(model).confusion_records(validation)},
        ),
        "objective": Storage(lambda stored_rows: _storage_named_in(stored_rows).read(stored_rows), {}),
        "structure": Storage(read, {**rule_writers, **writers}),
        **OVERVIEW_FIELDS,
        "by_cutoff": list_of(CutoffResult, CUTOFFS),
    }


TREE = Layout(
    Predictor, RULES, predictor_fields(_read_tree, {NODES: _node_records, BRANCHES: _branch_records})
)
RULE_SET = Layout(
    Predictor, RULES, predictor_fields(lambda stored_rows: RuleSet(read_rules(stored_rows)), {})
)
