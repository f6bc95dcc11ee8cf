"""A predictor as SQL: one expression, or a query that applies it to a table."""

from collections.abc import Collection, Mapping, Sequence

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
            Message(
                "The model's source is a query written for {written_for}."
                " Use {option.format} sql, and put that expression in a query for {wanted}.",
                written_for=model.dialect,
                wanted=dialect.name,
            )
        )
    rows = backtest.kept_rows(dialect, rows) if backtest else rows
    return scoring_sql(model, dialect, rows, source_columns, model.own_columns(dialect))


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
