"""A model applied to a table, by SQL."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlmine.engines import Dialect
from sqlmine.engines.base import Row
from sqlmine.errors import SqlmineError, find_name, match_name
from sqlmine.limits import MAX_CLASSES
from sqlmine.model.conditions import Columns
from sqlmine.model.expressions import label_sql, rule_number_sql
from sqlmine.model.result import Model
from sqlmine.model.scores import Confusion
from sqlmine.table.source import OWN_PREFIX, Source, free_name, table_sql
from sqlmine.table.summary import read_value, value_sql
from sqlmine.values import ValueType

ANSWERS = ("prediction", "confidence", "rule", "probability")


@dataclass(frozen=True)
class Scored:
    """A query that gives a table's columns and the model's answers."""

    source: Source
    sql: str
    names: list[str]

    def rows(self) -> Iterator[Row]:
        return self.source.engine.stream(self.sql)


@dataclass(frozen=True)
class Evaluation:
    model: Model
    source: str
    confusion: Confusion
    skipped_rows: int
    by_rule: dict[int, list[int]]
    """For each rule's number, its rows by the confusion's classes."""

    @property
    def rows(self) -> int:
        return round(self.confusion.total)

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        return self.confusion.majority


def score(model: Model, source: Source, positive: object = None) -> Scored:
    rows = _completed(model, source, model.tested_columns)
    label = model.rarest_class if positive is None else _class_of(model, str(positive))
    sql = _scoring_sql(model, source.engine.dialect, rows.sql, source.names, label, _columns_for(model, rows))
    return Scored(source, sql, [*source.names, *(free_name(name, source.names) for name in ANSWERS)])


def scoring_query(model: Model, dialect: Dialect) -> str:
    """What `score` would run on the model's own source, written without a connection."""
    model.require_rules()
    added = set(model.recipe.adds)
    own = [column.name for column in model.columns if column.name not in added]
    if model.source_table:
        rows = model.recipe.leading_to(model.tested_columns, own).sql(
            dialect, table_sql(dialect, model.source_table)
        )
    elif dialect.name == model.dialect:
        rows = model.source_sql
    else:
        raise SqlmineError(
            f"The model's source is a query written for {model.dialect}. Use --format sql, and put that "
            f"expression in a query for {dialect.name}."
        )
    return _scoring_sql(model, dialect, rows, own, model.rarest_class)


def _scoring_sql(
    model: Model,
    dialect: Dialect,
    rows: str,
    own: Sequence[str],
    positive: int,
    columns: Columns | None = None,
) -> str:
    """The `own` columns of the query `rows`, and then the answers."""
    relation, rule = _with_rule(model, dialect, rows, own, columns)
    outcomes = [one.outcome for one in model.rules]

    def by_rule(answers: Iterable[str]) -> str:
        arms = (f"WHEN {number} THEN {answer}" for number, answer in enumerate(answers, 1))
        return f"CASE {rule} {' '.join(arms)} END"

    answers = (
        by_rule(label_sql(model, dialect, outcome.prediction) for outcome in outcomes),
        by_rule(dialect.double(outcome.confidence) for outcome in outcomes),
        rule,
        by_rule(dialect.double(outcome.share(positive)) for outcome in outcomes),
    )
    added = (
        f"{sql} AS {dialect.quote(free_name(name, own))}" for name, sql in zip(ANSWERS, answers, strict=True)
    )
    items = ",\n  ".join([", ".join(map(dialect.quote, own)), *added])
    return f"SELECT {items}\nFROM {relation}"


def evaluate(model: Model, source: Source) -> Evaluation:
    source = _completed(model, source, [*model.tested_columns, *model.target_columns])
    dialect = source.engine.dialect
    relation, rule = _with_rule(model, dialect, source.sql, source.names, _columns_for(model, source))
    assert model.target is not None
    assert model.target_type is not None
    target = source.expression(model.target)
    target = replace(target, type=_as_meant(target.type, model.target_type, dialect))
    if not model.target_type.compares_with(target.type):
        raise SqlmineError(
            f"The target {target.name} is {target.type} in {source.name}, but the model learned it as "
            f"{model.target_type}. Cast it in a SELECT."
        )
    counted = source.engine.rows(
        f"SELECT r, {value_sql(dialect, 'label', target.type)}, n FROM (SELECT r, label, COUNT(*) AS n FROM ("
        f"SELECT {rule} AS r, {dialect.value(target.sql, target.type)} AS label FROM {relation}"
        f") AS labelled GROUP BY r, label LIMIT {2 * MAX_CLASSES * len(model.rules)}) AS counted"
    )
    cells = [
        (number, _known(model, read_value(target.type, *value).text), rows)
        for number, *value, rows in counted
        if value[0] is not None
    ]
    classes = (*model.classes, *sorted({label for _, label, _ in cells} - set(model.classes)))
    if not cells or len(classes) > MAX_CLASSES:
        problem = f"has over {MAX_CLASSES:,} classes" if cells else "has no labelled rows"
        raise SqlmineError(f"{source.name} {problem} in {target.name}, so it cannot test the model.")

    by_rule = {one.number: [0] * len(classes) for one in model.rules}
    matrix = [[0.0] * len(classes) for _ in classes]
    for number, label, rows in cells:
        by_rule[number][classes.index(label)] += rows
        matrix[classes.index(label)][model.rules[number - 1].outcome.prediction] += rows
    skipped = sum(rows for _, text, _, rows in counted if text is None)
    return Evaluation(model, source.name, Confusion(classes, tuple(map(tuple, matrix))), skipped, by_rule)


def _as_meant(actual: ValueType, learned: ValueType, dialect: Dialect) -> ValueType:
    stands_in = not dialect.has_booleans and {actual, learned} == {ValueType.BOOLEAN, ValueType.INTEGER}
    return learned if stands_in else actual


def _known(model: Model, label: str) -> str:
    """The model's spelling of a label, since a table may hold 1 where the model learned 1.0."""
    if model.target_type and model.target_type.is_number and label not in model.classes:
        return next((known for known in model.classes if float(known) == float(label)), label)
    return label


def _class_of(model: Model, typed: str) -> int:
    return model.classes.index(find_name("class", typed, model.classes))


def _completed(model: Model, source: Source, needed: Iterable[str]) -> Source:
    """The source with those of the `needed` columns that it lacks and the model knows how to add."""
    model.require_rules()
    return model.recipe.leading_to(needed, source.names).redo(source)


def _with_rule(
    model: Model, dialect: Dialect, rows: str, own: Sequence[str], columns: Columns | None
) -> tuple[str, str]:
    """A relation of the query's rows with the number of each one's rule, and that column's name."""
    rule = dialect.quote(free_name(f"{OWN_PREFIX}matched", own))
    number = rule_number_sql(model, dialect, columns)
    return f"(SELECT *, {number} AS {rule} FROM ({rows}) AS source) AS matched", rule


def _columns_for(model: Model, source: Source) -> Columns:
    dialect = source.engine.dialect
    found = {}
    for name, learned in model.tested_columns.items():
        if match_name(name, source.names) is None:
            raise SqlmineError(f"{source.name} has no column {name}, which the model '{model.name}' needs.")
        column = source.column(name)
        quoted = dialect.quote(column.name)
        only_numbers = name in model.scales and column.type.is_number
        if only_numbers or learned.compares_with(_as_meant(column.type, learned, dialect)):
            found[name] = (quoted, column.type)
        elif learned is ValueType.LABEL and column.type is ValueType.INTEGER:
            found[name] = (quoted, learned)  # a column of any values may happen to hold only numbers
        elif source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {quoted} IS NOT NULL LIMIT 1"):
            raise SqlmineError(
                f"The column {name} is {column.declared_type} in {source.name}, but the model learned it "
                f"as {learned}. Cast it in a SELECT."
            )
        else:
            # A file's empty column has no type to speak of.
            found[name] = (dialect.cast("NULL", learned), learned)
    return found
