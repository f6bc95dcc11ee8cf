"""Results as people read them."""

from sqlmine.base.errors import SqlmineError
from sqlmine.base.options import FORMATS, require_choice
from sqlmine.display.dot import graph
from sqlmine.display.report import report
from sqlmine.display.terminal import plain_text
from sqlmine.engines import dialect_named
from sqlmine.model.model_sql import prediction_sql, scoring_query
from sqlmine.model.models import Model
from sqlmine.model.predictors import as_predictor


def show(
    model: Model, format: str, dialect: str | None = None, *, full: bool = False, as_of: str | None = None
) -> str:
    """Write a result in one of the FORMATS. `dialect` is that of any SQL, by default the model's."""
    require_choice("format", format, FORMATS)
    if as_of and format != "query":
        raise SqlmineError("--as-of goes with --format query.")
    if format == "text":
        return plain_text(report(model, full=full))
    if format == "html":
        from sqlmine.display.html import page  # only a page needs Jinja2, which is slow to import

        return page(model, dialect_named(dialect or model.dialect))
    if format == "dot":
        if dialect:
            raise SqlmineError("A graph holds no SQL, so --dialect does not go with --format dot.")
        return graph(model)
    predictor = as_predictor(model)
    sql_dialect = dialect_named(dialect or model.dialect)
    if format == "sql":
        return prediction_sql(predictor, sql_dialect)
    return scoring_query(predictor, sql_dialect, as_of)
