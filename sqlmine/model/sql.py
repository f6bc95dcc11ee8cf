"""A predictor as SQL: one expression, or a query that applies it to a table."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns
from sqlmine.model.predictors import Predictor
from sqlmine.model.structure import Unscored
from sqlmine.source.derived import Computed
from sqlmine.source.tables import free_name, table_sql


def answer_sql(model: Predictor, dialect: Dialect, answer: str = "prediction") -> str:
    """One expression for a row's prediction, probability or points.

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
    if answer == "prediction":
        return model.structure.prediction_sql(model.objective, dialect, columns)
    further = model.structure.further_sql(model.scored_label, dialect, columns)
    if answer not in further:
        raise SqlmineError(
            Message(
                "This model gives no {answer}. Its {option.answer} may be {possible}.",
                answer=answer,
                possible=" or ".join(["prediction", *further]),
            )
        )
    return further[answer]


def scoring_query(model: Predictor, dialect: Dialect, as_of: str | None = None) -> str:
    """What `predict` would run on the model's own source, written without a connection."""
    rows = _rows_to_score(model, dialect, model.tested_columns, as_of)
    kept = {name: name for name in _source_columns(model)}
    return scoring_sql(model, dialect, rows, kept, model.own_columns(dialect))


def todays_list_sql(model: Predictor, dialect: Dialect) -> str:
    """The scoring query, with the highest probability or amount first."""
    answers = model.structure.answer_names(model.objective)
    names = dict(zip(answers, answer_names(model, _source_columns(model), explain=False), strict=True))
    score = names.get("probability", names["prediction"])
    return dialect.statement(f"{scoring_query(model, dialect)}\nORDER BY {dialect.quote(score)} DESC")


def on_todays_rows(model: Predictor, dialect: Dialect, condition: str) -> str:
    """A condition on a backtest's rows, as one on the user's own table as of today. Otherwise as it is."""
    if model.backtest is None or not (model.source_table or dialect.name == model.dialect):
        return condition
    key = dialect.quote(model.backtest.key)
    rows = _rows_to_score(
        model, dialect, [name for name in model.recipe.adds if dialect.quote(name) in condition], None
    )
    keys = dialect.statement(f"SELECT {key} FROM (\n{rows}\n) AS today\nWHERE {condition}")
    return f"{key} IN ({keys})"


def _source_columns(model: Predictor) -> list[str]:
    added = set(model.recipe.adds)
    return [column.name for column in model.columns if column.name not in added]


def _rows_to_score(model: Predictor, dialect: Dialect, wanted: Iterable[str], as_of: str | None) -> str:
    """A query for the source's rows with some of the columns that the model adds, as of a day or today."""
    backtest = model.backtest if model.backtest and model.backtest.active_within else None
    needed = [*wanted, *(backtest.reads if backtest else ())]
    recipe = model.for_scoring(as_of).recipe.leading_to(needed, _source_columns(model))
    if model.source_table:
        rows = recipe.sql(dialect, table_sql(dialect, model.source_table))
    elif dialect.name == model.dialect:
        rows = recipe.sql(dialect, model.source_query) if model.source_query else model.source_sql
    else:
        raise SqlmineError(
            Message(
                "The model's source is a query written for {written_for}."
                " Use {option.format} sql, and put that expression in a query for {wanted}.",
                written_for=model.dialect,
                wanted=dialect.name,
            )
        )
    return backtest.kept_rows(dialect, rows) if backtest else rows


def answer_names(model: Predictor, kept_names: Collection[str], *, explain: bool) -> list[str]:
    """The names of the answers, changed where a column that is kept has the same."""
    names = list(model.structure.answer_names(model.objective))
    if explain:
        names.append("reason")
    return [free_name(name, list(kept_names)) for name in names]


def scoring_sql(
    model: Predictor,
    dialect: Dialect,
    rows: str,
    kept_columns: Mapping[str, str],
    columns: Columns,
    reasons: Sequence[str] | None = None,
) -> str:
    """A query for some columns of `rows`, and then the answers.

    `kept_columns` has, for each name in the output, the column that it is taken from. With
    `reasons`, the texts that `Unscored` takes, each row also gets its reason.
    """
    quote = dialect.quote
    unscored = Unscored(dialect, rows, [*kept_columns], columns, model.scored_label, reasons)
    relation, _, answers = model.structure.answered(model.objective, unscored)
    kept = ", ".join(
        quote(name) if name == column else f"{quote(column)} AS {quote(name)}"
        for name, column in kept_columns.items()
    )
    named = zip(answer_names(model, kept_columns, explain=reasons is not None), answers, strict=True)
    select_list = ",\n  ".join(filter(None, [kept, *(f"{sql} AS {quote(name)}" for name, sql in named)]))
    return f"SELECT {select_list}\nFROM {relation}"
