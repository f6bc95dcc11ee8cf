"""A model applied to a table, by SQL."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlmine.engines.base import Row
from sqlmine.errors import SqlmineError, find_name, match_name
from sqlmine.limits import MAX_CLASSES
from sqlmine.model.conditions import Columns
from sqlmine.model.expressions import label_sql, rule_number_sql
from sqlmine.model.result import Model
from sqlmine.model.scores import Confusion
from sqlmine.table.source import OWN_PREFIX, Source
from sqlmine.table.summary import read_value, value_sql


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
    dialect = source.engine.dialect
    relation, rule = _with_rule(model, source)
    label = model.rarest_class if positive is None else _class_of(model, str(positive))
    outcomes = [one.outcome for one in model.rules]

    def by_rule(answers: Iterable[str]) -> str:
        arms = (f"WHEN {number} THEN {answer}" for number, answer in enumerate(answers, 1))
        return f"CASE {rule} {' '.join(arms)} END"

    answers = {
        "prediction": by_rule(label_sql(model, dialect, outcome.prediction) for outcome in outcomes),
        "confidence": by_rule(dialect.double(outcome.confidence) for outcome in outcomes),
        "rule": rule,
        "probability": by_rule(dialect.double(outcome.share(label)) for outcome in outcomes),
    }
    added = {_free_name(name, source): sql for name, sql in answers.items()}
    items = [
        *map(dialect.quote, source.names),
        *(f"{sql} AS {dialect.quote(name)}" for name, sql in added.items()),
    ]
    return Scored(source, f"SELECT {', '.join(items)} FROM {relation}", [*source.names, *added])


def evaluate(model: Model, source: Source) -> Evaluation:
    relation, rule = _with_rule(model, source)
    assert model.target is not None
    assert model.target_type is not None
    dialect, target = source.engine.dialect, source.expression(model.target)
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


def _known(model: Model, label: str) -> str:
    """The model's spelling of a label, since a table may hold 1 where the model learned 1.0."""
    if model.target_type and model.target_type.is_number and label not in model.classes:
        return next((known for known in model.classes if float(known) == float(label)), label)
    return label


def _class_of(model: Model, typed: str) -> int:
    return model.classes.index(find_name("class", typed, model.classes))


def _with_rule(model: Model, source: Source) -> tuple[str, str]:
    """A relation of the source's rows with the number of each one's rule, and that column's name."""
    model.require_rules()
    dialect = source.engine.dialect
    rule = dialect.quote(_free_name(f"{OWN_PREFIX}matched", source))
    number = rule_number_sql(model, dialect, _columns_for(model, source))
    return f"(SELECT *, {number} AS {rule} FROM ({source.sql}) AS source) AS matched", rule


def _columns_for(model: Model, source: Source) -> Columns:
    dialect = source.engine.dialect
    found = {}
    for name, learned in model.tested_columns.items():
        if match_name(name, source.names) is None:
            raise SqlmineError(f"{source.name} has no column {name}, which the model '{model.name}' needs.")
        column = source.column(name)
        quoted = dialect.quote(column.name)
        if learned.compares_with(column.type):
            found[name] = (quoted, column.type)
        elif source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {quoted} IS NOT NULL LIMIT 1"):
            raise SqlmineError(
                f"The column {name} is {column.declared_type} in {source.name}, but the model learned it "
                f"as {learned}. Cast it in a SELECT."
            )
        else:
            # A file's empty column has no type to speak of.
            found[name] = (dialect.cast("NULL", learned), learned)
    return found


def _free_name(name: str, source: Source) -> str:
    """The table's own columns keep their names, so an added one gives way."""
    taken = {own.casefold() for own in source.names}
    while name in taken:
        name = OWN_PREFIX + name
    return name
