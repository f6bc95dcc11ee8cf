"""Results as people read them."""

from sqlmine.display.report import report
from sqlmine.display.terminal import plain_text
from sqlmine.engines import dialect_named
from sqlmine.model.expressions import prediction_sql
from sqlmine.model.result import Model
from sqlmine.options import FORMATS, require_choice


def show(model: Model, format: str) -> str:
    require_choice("format", format, FORMATS)
    if format == "sql":
        return prediction_sql(model, dialect_named(model.dialect))
    return plain_text(report(model))
