"""Results as people read them."""

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import ANSWERS, FORMATS, require_choice
from sqlmine.display.kinds import view_of
from sqlmine.display.terminal import plain_text
from sqlmine.engines import dialect_named
from sqlmine.model.models import Model
from sqlmine.model.predictors import as_predictor
from sqlmine.model.sql import answer_sql, scoring_query


def show(
    model: Model,
    format: str,
    dialect: str | None = None,
    *,
    full: bool = False,
    as_of: str | None = None,
    answer: str | None = None,
) -> str:
    """Write a result in one of the FORMATS. `dialect` is that of any SQL, by default the model's."""
    require_choice("format", format, FORMATS)
    if as_of and format != "query":
        raise SqlmineError(Message("{option.as_of} goes with {option.format} query."))
    if answer:
        require_choice("answer", answer, ANSWERS)
        if format != "sql":
            raise SqlmineError(Message("{option.answer} goes with {option.format} sql."))
    if format == "text":
        return plain_text(view_of(model, full=full).report())
    if format == "html":
        from sqlmine.display.html import page  # only a page needs Jinja2, which is slow to import

        return page(view_of(model, full=True, dialect=dialect))
    if format == "dot":
        if dialect:
            raise SqlmineError(
                Message("A graph holds no SQL, so {option.dialect} does not go with {option.format} dot.")
            )
        return view_of(model).graph()
    if format == "dbt":
        return view_of(model, dialect=dialect).dbt_test()
    predictor = as_predictor(model)
    sql_dialect = dialect_named(dialect or model.dialect)
    if format == "sql":
        return answer_sql(predictor, sql_dialect, answer or "prediction")
    return sql_dialect.statement(scoring_query(predictor, sql_dialect, as_of))
