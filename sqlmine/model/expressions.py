"""A model as one SQL expression."""

from collections.abc import Callable, Iterator

from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns, Condition, conjunction, merged
from sqlmine.model.result import Model
from sqlmine.model.rules import Node, Rule
from sqlmine.table.derived import Computed

NESTED_LEVELS = 10
"""Engines limit the nesting of CASE, SQLite to 18. Deeper parts of a tree become one flat CASE."""

Arm = tuple[tuple[Condition, ...], str]


def prediction_sql(model: Model, dialect: Dialect) -> str:
    """Columns computed from the row are written out, so that only joined ones need `source_sql`."""
    scope = {column.name: dialect.quote(column.name) for column in model.columns}
    for addition in model.derived:
        if isinstance(addition, Computed):
            scope[addition.name] = addition.sql(dialect, {name: scope[name] for name in addition.reads})
    columns = {name: (scope[name], kind) for name, kind in model.tested_columns.items()}
    return _case_sql(model, dialect, lambda rule: label_sql(model, dialect, rule.outcome.prediction), columns)


def rule_number_sql(model: Model, dialect: Dialect, columns: Columns | None) -> str:
    return _case_sql(model, dialect, lambda rule: str(rule.number), columns)


def label_sql(model: Model, dialect: Dialect, label: int) -> str:
    assert model.target_type is not None
    return dialect.literal(model.classes[label], model.target_type)


def _case_sql(
    model: Model, dialect: Dialect, answer: Callable[[Rule], str], columns: Columns | None = None
) -> str:
    """An expression that gives each row the `answer` of the rule that decides it."""
    model.require_rules()
    answers = map(answer, model.rules)

    def case(arms: list[Arm], depth: int) -> str:
        *tested, (_, otherwise) = arms
        indent = "\n" + "  " * depth
        whens = [
            f"{indent}  WHEN {conjunction(path, dialect, columns)} THEN {result}" for path, result in tested
        ]
        return f"CASE{''.join(whens)}{indent}  ELSE {otherwise}{indent}END" if whens else otherwise

    def nested(node: Node, depth: int) -> str:
        if not node.children or depth == NESTED_LEVELS:
            return case([(merged(path), next(answers)) for path in _paths(node)], depth)
        return case([(_own(child), nested(child, depth + 1)) for child in node.children], depth)

    return (
        nested(model.tree, 0)
        if model.tree
        else case([(rule.conditions, answer(rule)) for rule in model.rules], 0)
    )


def _own(node: Node) -> tuple[Condition, ...]:
    return (node.condition,) if node.condition else ()


def _paths(node: Node) -> Iterator[tuple[Condition, ...]]:
    """The conditions from below a node to each of its leaves."""
    if not node.children:
        yield ()
    for child in node.children:
        yield from (_own(child) + path for path in _paths(child))
