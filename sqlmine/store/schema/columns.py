"""The stored rows of what every result says about its columns: roles, dependencies and word scales."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlmine.base.values import ValueType
from sqlmine.columns.mixed import THOUSANDS, Term
from sqlmine.columns.roles import ColumnRole, Role
from sqlmine.columns.scales import PlacedTerm, Scale
from sqlmine.store.schema.storage import Storage, StoredRows
from sqlmine.store.schema.tables import FLAG, INTEGER, NAMES, NUMBER, TEXT, Record, Table, TableColumn, choice

COLUMNS = Table(
    "sqlmine_columns",
    ordinal=INTEGER,
    column_name=TEXT.of("name"),
    value_type=choice(ValueType).of("type"),
    role=choice(Role),
    used=FLAG,
    reason=TEXT,
    distinct_values=INTEGER.of("distinct"),
    missing_rows=INTEGER.of("missing"),
    importance=NUMBER,
    auc_alone=NUMBER,
    warning=TEXT,
    scaled=FLAG,
    join_name=TEXT,
    parent_column=TEXT,
    unit=TEXT,
    convention=TEXT,
    zoned=FLAG.of("is_zoned"),
    off_scale=NAMES,
)
DEPENDENCIES = Table(
    "sqlmine_dependencies",
    ordinal=INTEGER,
    lhs=NAMES,
    rhs=TEXT,
    g3=NUMBER,
    mu_plus=NUMBER,
    accident=FLAG.of("is_accident"),
    broken_rows=INTEGER,
)
_WORD_OR_RANGE = TableColumn(
    ValueType.TEXT, encode=lambda is_word: "word" if is_word else "range", decode=lambda cell: cell == "word"
)
TERMS = Table(
    "sqlmine_terms",
    ordinal=INTEGER,
    column_name=TEXT,
    term=TEXT.of("term.text"),
    kind=_WORD_OR_RANGE.of("term.is_word"),
    point=NUMBER,
    low=NUMBER,
    high=NUMBER,
    row_count=INTEGER.of("term.rows"),
    spellings=NAMES.of("term.spellings"),
)


def _column_records(columns: Sequence[ColumnRole], model: Any) -> Iterator[Record]:
    origins = {name: (join.name, original) for join in model.joins for name, original in join.columns.items()}
    for ordinal, column in enumerate(columns, 1):
        join, original = origins.get(column.name, (None, None))
        scaled = column.name in model.scales
        yield COLUMNS.record(column, ordinal=ordinal, scaled=scaled, join_name=join, parent_column=original)


def _term_records(scales: Mapping[str, Scale], _: object) -> list[Record]:
    records = (
        TERMS.record(placed, column_name=name) for name, scale in scales.items() for placed in scale.terms
    )
    return TERMS.numbered(records)


def _read_scales(stored_rows: StoredRows) -> dict[str, Scale]:
    terms = stored_rows.groups(TERMS, "column_name")
    return {
        column["column_name"]: Scale(
            tuple(
                row.build(PlacedTerm, term=row.build(Term, "term")) for row in terms[column["column_name"]]
            ),
            has_numbers=column["role"] is Role.MIXED,
            has_thousands=column["convention"] == THOUSANDS,
        )
        for column in stored_rows.rows(COLUMNS)
        if column["scaled"]
    }


COLUMN_ROLES = Storage(
    lambda stored_rows: tuple(row.build(ColumnRole) for row in stored_rows.rows(COLUMNS)),
    {COLUMNS: _column_records},
)
SCALES = Storage(_read_scales, {TERMS: _term_records})
