"""The stored rows of a scorecard."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch

from sqlmine.columns.scales import Scale
from sqlmine.engines import dialect_named
from sqlmine.model.conditions import conjunction
from sqlmine.model.lines import Average, Line, Slope
from sqlmine.model.links import Odds, PointsLink, Product, Total
from sqlmine.model.predictors import Predictor
from sqlmine.model.scorecards import Scorecard
from sqlmine.store.schema.conditions import TEST_COLUMNS, condition_records, read_conditions
from sqlmine.store.schema.predictors import predictor_fields, read_rules
from sqlmine.store.schema.storage import Layout, Storage, StoredRows
from sqlmine.store.schema.tables import FLAG, INTEGER, NUMBER, TEXT, Decoded, Record, Table, grouped
from sqlmine.wording.models import ModelWording

LINK_SETTINGS = ("points_for", "threshold", "never_negative", "multiplies")
"""What its points stand for is stored among a scorecard's settings."""
LINES = Table(
    "sqlmine_lines",
    line=INTEGER,
    line_text=TEXT,
    points=NUMBER,
    condition_sql=TEXT,
    points_sql=TEXT,
    slope_column=TEXT.of("slope.column"),
    low=NUMBER.of("slope.low"),
    high=NUMBER.of("slope.high"),
    anchor=NUMBER.of("slope.anchor"),
    support=INTEGER,
    importance=NUMBER,
    per=NUMBER.of("slope.per"),
    mean_points=NUMBER,
    multiplier=NUMBER,
)
LINE_CONDITIONS = Table("sqlmine_line_conditions", line=INTEGER, **TEST_COLUMNS)
LINE_AVERAGES = Table(
    "sqlmine_line_averages",
    line=INTEGER,
    ordinal=INTEGER,
    column_name=TEXT,
    factor=NUMBER,
    null_is_known=FLAG,
    known_value=TEXT,
)


def _line_records(card: Scorecard, model: Predictor) -> Iterator[Record]:
    dialect = dialect_named(model.dialect)
    columns = model.own_columns(dialect)
    wording = ModelWording(model)
    for number, line in enumerate(card.lines):
        yield LINES.record(
            line,
            line=number,
            line_text=wording.line(line),
            condition_sql=conjunction(line.conditions, dialect, columns),
            points_sql=line.sql(dialect, columns),
            multiplier=math.exp(line.shown_points) if card.link.multiplies else None,
        )


def _condition_records(card: Scorecard, _: object) -> Iterator[Record]:
    for number, line in enumerate(card.lines):
        yield from condition_records(LINE_CONDITIONS, line.conditions, line=number)


def _average_records(card: Scorecard, _: object) -> Iterator[Record]:
    """A row for each known category, or one without a value if any value is known."""
    for number, line in enumerate(card.lines):
        known = (
            (name, value) for name, average in line.averages.items() for value in average.values or [None]
        )
        for ordinal, (name, value) in enumerate(known, 1):
            yield LINE_AVERAGES.record(
                line.averages[name], line=number, ordinal=ordinal, column_name=name, known_value=value
            )


def _read_averages(rows: Sequence[Decoded]) -> dict[str, Average]:
    averages = {}
    for name, column_rows in grouped(rows, "column_name").items():
        values = tuple(row["known_value"] for row in column_rows if row["known_value"] is not None)
        averages[name] = column_rows[0].build(Average, values=values or None)
    return averages


def _read_slope(row: Decoded, scales: Mapping[str, Scale]) -> Slope:
    return row.build(Slope, "slope", per=row["per"] or 1.0, scale=scales.get(row["slope_column"]))


def _read_lines(stored_rows: StoredRows) -> tuple[Line, ...]:
    tests = stored_rows.groups(LINE_CONDITIONS, "line")
    averages = stored_rows.groups(LINE_AVERAGES, "line")
    scales = stored_rows.value("scales")
    return tuple(
        row.build(
            Line,
            conditions=tuple(read_conditions(tests[row["line"]], scales)),
            slope=_read_slope(row, scales) if row["slope_column"] else None,
            averages=_read_averages(averages[row["line"]]),
        )
        for row in stored_rows.rows(LINES)
    )


@singledispatch
def _link_settings(link: PointsLink) -> dict[str, object]:
    raise NotImplementedError


@_link_settings.register
def _odds_settings(link: Odds) -> dict[str, object]:
    return {"points_for": link.classes.names[link.label], "threshold": link.threshold}


@_link_settings.register
def _total_settings(link: Total) -> dict[str, object]:
    return {"never_negative": True} if link.is_never_negative else {}


@_link_settings.register
def _product_settings(link: Product) -> dict[str, object]:
    return {"multiplies": True}


def _read_link(stored_rows: StoredRows) -> PointsLink:
    settings = stored_rows.head["settings"]
    if settings.get("multiplies"):
        return Product()
    if "points_for" not in settings:
        return Total(bool(settings.get("never_negative")))
    classes = stored_rows.value("objective")
    return Odds(classes, classes.names.index(settings["points_for"]), settings.get("threshold", 0))


def _read_scorecard(stored_rows: StoredRows) -> Scorecard:
    return Scorecard(read_rules(stored_rows), _read_lines(stored_rows), _read_link(stored_rows))


def _read_settings(stored_rows: StoredRows) -> dict[str, object]:
    return {name: value for name, value in stored_rows.head["settings"].items() if name not in LINK_SETTINGS}


_WRITERS = {LINES: _line_records, LINE_CONDITIONS: _condition_records, LINE_AVERAGES: _average_records}
SCORECARD = Layout(
    Predictor,
    LINES,
    {**predictor_fields(_read_scorecard, _WRITERS), "settings": Storage(_read_settings, {})},
    lambda model: {"settings": {**model.settings, **_link_settings(model.structure.link)}},
)
