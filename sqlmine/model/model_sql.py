"""A predictor as SQL: one expression, or a query that applies it to a table."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from sqlmine.base.errors import SqlmineError
from sqlmine.base.naming import AMOUNT_ANSWERS, ANSWERS, CARD_AMOUNT_ANSWERS, CARD_ANSWERS
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.model import card_sql
from sqlmine.model.cases import list_case, tree_case
from sqlmine.model.conditions import Columns
from sqlmine.model.predictors import Predictor, Tree
from sqlmine.model.rules import Outcome, Rule
from sqlmine.model.scorecards import Scorecard
from sqlmine.source.derived import Computed
from sqlmine.source.tables import OWN_PREFIX, free_name, table_sql


def prediction_sql(model: Predictor, dialect: Dialect) -> str:
    """One expression for a row's prediction.

    Columns computed from the row are written out, so that only joined ones need `source_sql`.
    """
    scope = {column.name: dialect.quote(column.name) for column in model.columns}
    computed = {}
    for addition in model.recipe.additions:
        if isinstance(addition, Computed):
            sql = addition.sql(dialect, {name: scope[name] for name in addition.reads})
            scope[addition.name] = computed[addition.name] = sql
    columns = {
        name: (model.column_sql(name, dialect, computed.get(name)), column_type)
        for name, column_type in model.tested_columns.items()
    }
    if isinstance(model, Scorecard):
        return card_sql.prediction_from(model, dialect, model.points_sql(dialect, columns))
    return case_sql(model, dialect, lambda rule: _prediction_sql(model, dialect, rule.outcome), columns)


def scoring_query(model: Predictor, dialect: Dialect, as_of: str | None = None) -> str:
    """What `predict` would run on the model's own source, written without a connection."""
    added = set(model.recipe.adds)
    source_columns = {column.name: column.name for column in model.columns if column.name not in added}
    backtest = model.backtest if model.backtest and model.backtest.active_within else None
    needed = [*model.tested_columns, *(backtest.reads if backtest else ())]
    recipe = model.for_scoring(as_of).recipe.leading_to(needed, source_columns)
    if model.source_table:
        rows = recipe.sql(dialect, table_sql(dialect, model.source_table))
    elif dialect.name == model.dialect:
        rows = recipe.sql(dialect, model.source_query) if model.source_query else model.source_sql
    else:
        raise SqlmineError(
            f"The model's source is a query written for {model.dialect}. Use --format sql, and put that "
            f"expression in a query for {dialect.name}."
        )
    rows = backtest.kept_rows(dialect, rows) if backtest else rows
    return scoring_sql(model, dialect, rows, source_columns, model.own_columns(dialect))


def answers_of(model: Predictor) -> tuple[str, ...]:
    """The names of the answers that this kind of model gives for each row."""
    if isinstance(model, Scorecard):
        return CARD_AMOUNT_ANSWERS if model.is_amount else CARD_ANSWERS
    return AMOUNT_ANSWERS if model.is_amount else ANSWERS


def answer_names(model: Predictor, kept_names: Collection[str], *, explain: bool) -> list[str]:
    """The names of the answers, changed where a column that is kept has the same."""
    names = list(answers_of(model))
    if explain:
        names.append("reason")
    return [free_name(name, list(kept_names)) for name in names]


def scoring_sql(
    model: Predictor,
    dialect: Dialect,
    rows: str,
    kept_columns: Mapping[str, str],
    columns: Columns,
    *,
    explain: bool = False,
) -> str:
    """A query for some columns of `rows`, and then the answers.

    `kept_columns` has, for each name in the output, the column that it is taken from.
    """
    quote = dialect.quote
    relation, _, answers = with_answers(model, dialect, rows, [*kept_columns], columns, explain=explain)
    kept = ", ".join(
        quote(name) if name == column else f"{quote(column)} AS {quote(name)}"
        for name, column in kept_columns.items()
    )
    named = zip(answer_names(model, kept_columns, explain=explain), answers, strict=True)
    select_list = ",\n  ".join(filter(None, [kept, *(f"{sql} AS {quote(name)}" for name, sql in named)]))
    return f"SELECT {select_list}\nFROM {relation}"


def with_answers(
    model: Predictor,
    dialect: Dialect,
    rows: str,
    names: Sequence[str],
    columns: Columns,
    *,
    explain: bool = False,
) -> tuple[str, str, list[str]]:
    """A relation of the query's rows; over it the number of the rule or band; and each of `answer_names`."""
    if isinstance(model, Scorecard):
        relation, points = card_sql.with_points(model, dialect, rows, names, columns)
        answers = card_sql.answers_from(model, dialect, points)
        if explain:
            relation, reason = card_sql.with_reasons(model, dialect, relation, columns)
            answers.append(reason)
        return relation, model.band_sql(dialect, points), answers
    number = dialect.quote(free_name(f"{OWN_PREFIX}matched", names))
    number_sql = case_sql(model, dialect, lambda rule: str(rule.number), columns)
    relation = dialect.with_column(rows, number_sql, number)
    outcomes = [rule.outcome for rule in model.rules]

    def by_rule(answers: Iterable[str]) -> str:
        return dialect.nth(list(answers), number)

    prediction = by_rule(_prediction_sql(model, dialect, outcome) for outcome in outcomes)
    if model.is_amount:
        _, lows, highs = zip(*(outcome.forecast or () for outcome in outcomes), strict=True)
        answers = [
            prediction,
            by_rule(map(dialect.double, lows)),
            by_rule(map(dialect.double, highs)),
            number,
        ]
    else:
        if model.target_type and model.target_type.is_text:
            prediction = dialect.unbounded_text(prediction)
        answers = [
            prediction,
            by_rule(dialect.double(outcome.confidence) for outcome in outcomes),
            number,
            by_rule(dialect.double(outcome.probabilities[model.scored_class]) for outcome in outcomes),
        ]
    if explain:
        reasons = (dialect.literal(model.in_words(rule.conditions), ValueType.TEXT) for rule in model.rules)
        answers.append(dialect.unbounded_text(by_rule(reasons)))
    return relation, number, answers


def _prediction_sql(model: Predictor, dialect: Dialect, outcome: Outcome) -> str:
    assert model.target_type is not None
    if outcome.forecast:
        return dialect.double(outcome.forecast.prediction)
    return dialect.literal(model.classes[outcome.prediction], model.target_type)


def case_sql(model: Predictor, dialect: Dialect, answer: Callable[[Rule], str], columns: Columns) -> str:
    """An expression that gives each row the `answer` of the rule that decides it."""
    answers = map(answer, model.rules)
    if isinstance(model, Tree):
        return tree_case(model.tree, answers, dialect, columns)
    return list_case([rule.conditions for rule in model.rules], answers, dialect, columns)
