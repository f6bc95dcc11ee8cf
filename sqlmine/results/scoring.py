"""A predictor as SQL: one expression, or a query that applies it to a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlmine.engines import Dialect
from sqlmine.engines.base import Row
from sqlmine.errors import SqlmineError, find_name, match_name
from sqlmine.naming import ANSWERS
from sqlmine.results.cases import list_case, tree_case
from sqlmine.results.conditions import Columns
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.rules import Rule
from sqlmine.source.derived import Computed
from sqlmine.source.tables import OWN_PREFIX, Source, free_name, table_sql
from sqlmine.text import same_unit
from sqlmine.values import ValueType


def prediction_sql(model: Predictor, dialect: Dialect) -> str:
    """Columns computed from the row are written out, so that only joined ones need `source_sql`."""
    scope = {column.name: dialect.quote(column.name) for column in model.columns}
    for addition in model.derived:
        if isinstance(addition, Computed):
            scope[addition.name] = addition.sql(dialect, {name: scope[name] for name in addition.reads})
    columns = {name: (scope[name], kind) for name, kind in model.tested_columns.items()}
    return _case_sql(model, dialect, lambda rule: label_sql(model, dialect, rule.outcome.prediction), columns)


def rule_number_sql(model: Predictor, dialect: Dialect, columns: Columns | None) -> str:
    return _case_sql(model, dialect, lambda rule: str(rule.number), columns)


def label_sql(model: Predictor, dialect: Dialect, label: int) -> str:
    assert model.target_type is not None
    return dialect.literal(model.classes[label], model.target_type)


def _case_sql(
    model: Predictor, dialect: Dialect, answer: Callable[[Rule], str], columns: Columns | None = None
) -> str:
    """An expression that gives each row the `answer` of the rule that decides it."""
    answers = map(answer, model.rules)
    if isinstance(model, Tree):
        return tree_case(model.tree, answers, dialect, columns)
    return list_case([rule.conditions for rule in model.rules], answers, dialect, columns)


@dataclass(frozen=True)
class Scored:
    """A query that gives a table's columns and the model's answers."""

    source: Source
    sql: str
    names: list[str]

    def rows(self) -> Iterator[Row]:
        return self.source.engine.stream(self.sql)


def score(model: Predictor, source: Source, positive: object = None, *, explain: bool = False) -> Scored:
    rows = with_needed_columns(model, source, model.tested_columns)
    label = model.rarest_class if positive is None else _class_of(model, str(positive))
    columns = matched_columns(model, rows)
    sql = _scoring_sql(model, source.engine.dialect, rows.sql, source.names, label, columns, explain=explain)
    return Scored(
        source, sql, [*source.names, *(free_name(name, source.names) for name in _answers(explain))]
    )


def scoring_query(model: Predictor, dialect: Dialect) -> str:
    """What `score` would run on the model's own source, written without a connection."""
    added = set(model.recipe.adds)
    own = [column.name for column in model.columns if column.name not in added]
    if model.source_table:
        recipe = model.up_to_now().recipe.leading_to(model.tested_columns, own)
        rows = recipe.sql(dialect, table_sql(dialect, model.source_table))
    elif dialect.name == model.dialect:
        rows = model.source_sql
    else:
        raise SqlmineError(
            f"The model's source is a query written for {model.dialect}. Use --format sql, and put that "
            f"expression in a query for {dialect.name}."
        )
    return _scoring_sql(model, dialect, rows, own, model.rarest_class)


def _answers(explain: bool) -> Sequence[str]:
    return (*ANSWERS, "reason") if explain else ANSWERS


def _scoring_sql(
    model: Predictor,
    dialect: Dialect,
    rows: str,
    own: Sequence[str],
    positive: int,
    columns: Columns | None = None,
    *,
    explain: bool = False,
) -> str:
    """The `own` columns of the query `rows`, and then the answers."""
    relation, rule = with_rule(model, dialect, rows, own, columns)
    outcomes = [one.outcome for one in model.rules]

    def by_rule(answers: Iterable[str]) -> str:
        arms = (f"WHEN {number} THEN {answer}" for number, answer in enumerate(answers, 1))
        return f"CASE {rule} {' '.join(arms)} END"

    answers = [
        by_rule(label_sql(model, dialect, outcome.prediction) for outcome in outcomes),
        by_rule(dialect.double(outcome.confidence) for outcome in outcomes),
        rule,
        by_rule(dialect.double(outcome.probabilities[positive]) for outcome in outcomes),
        *(
            [by_rule(dialect.literal(model.in_words(one.conditions), ValueType.TEXT) for one in model.rules)]
            if explain
            else []
        ),
    ]
    names = (dialect.quote(free_name(name, own)) for name in _answers(explain))
    added = (f"{sql} AS {name}" for name, sql in zip(names, answers, strict=True))
    items = ",\n  ".join([", ".join(map(dialect.quote, own)), *added])
    return f"SELECT {items}\nFROM {relation}"


def effective_type(actual: ValueType, learned: ValueType, dialect: Dialect) -> ValueType:
    """In an engine without booleans, an integer may be the boolean that was learned, and the reverse."""
    stands_in = not dialect.has_booleans and {actual, learned} == {ValueType.BOOLEAN, ValueType.INTEGER}
    return learned if stands_in else actual


def _class_of(model: Predictor, typed: str) -> int:
    return model.classes.index(find_name("class", typed, model.classes))


def with_needed_columns(model: Predictor, source: Source, needed: Iterable[str]) -> Source:
    """The source with those of the `needed` columns that it lacks and the model knows how to add."""
    return model.recipe.leading_to(needed, source.names).redo(source)


def with_rule(
    model: Predictor, dialect: Dialect, rows: str, own: Sequence[str], columns: Columns | None
) -> tuple[str, str]:
    """A relation of the query's rows with the number of each one's rule, and that column's name."""
    rule = dialect.quote(free_name(f"{OWN_PREFIX}matched", own))
    number = rule_number_sql(model, dialect, columns)
    return f"(SELECT *, {number} AS {rule} FROM ({rows}) AS source) AS matched", rule


def matched_columns(model: Predictor, source: Source) -> Columns:
    """The source's column for each that the model tests, if its type allows the same tests."""
    dialect = source.engine.dialect
    found = {}
    for name, learned in model.tested_columns.items():
        if match_name(name, source.names) is None:
            raise SqlmineError(f"{source.name} has no column {name}, which the model '{model.name}' needs.")
        column = source.column(name)
        if doubt := source.remarks.doubts.get(column.name):
            raise SqlmineError(doubt)
        if (unit := source.remarks.units.get(column.name)) and not same_unit(
            unit, model.units.get(name, unit)
        ):
            raise SqlmineError(
                f"{name} is in {unit} in {source.name}, but the model learned it in {model.units[name]}."
            )
        quoted = dialect.quote(column.name)
        only_numbers = name in model.scales and column.type.is_number
        if only_numbers or learned.compares_with(effective_type(column.type, learned, dialect)):
            found[name] = (quoted, column.type)
        elif learned is ValueType.LABEL and column.type is ValueType.INTEGER:
            found[name] = (quoted, learned)  # a column of any values may happen to hold only numbers
        elif source.has_values(column.name):
            raise SqlmineError(
                f"The column {name} is {column.declared_type} in {source.name}, but the model learned it "
                f"as {learned}. Cast it in a SELECT."
            )
        else:
            found[name] = (dialect.retyped(quoted, learned), learned)
    return found
