"""What every result says about its columns, and its stored rows: roles, dependencies and word scales."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlmine.engines import Dialect
from sqlmine.profile.mixed import THOUSANDS, Term, among_terms, number_sql
from sqlmine.profile.roles import ColumnRole, Role
from sqlmine.results.storage import Storage, StoredRows
from sqlmine.results.tables import FLAG, INTEGER, NAMES, NUMBER, TEXT, Record, Table, TableColumn, choice
from sqlmine.values import ValueType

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
)
TERMS = Table(
    "sqlmine_terms",
    ordinal=INTEGER,
    column_name=TEXT,
    term=TEXT.of("term.text"),
    kind=TableColumn(ValueType.TEXT, lambda is_word: "word" if is_word else "range", "word".__eq__).of(
        "term.is_word"
    ),
    point=NUMBER,
    low=NUMBER,
    high=NUMBER,
    row_count=INTEGER.of("term.rows"),
    spellings=NAMES.of("term.spellings"),
)


@dataclass(frozen=True)
class PlacedTerm:
    """A word or a written range, with the number that it counts as and the span that it covers."""

    term: Term
    point: float
    """What a threshold is compared with."""
    low: float
    high: float


@dataclass(frozen=True)
class Scale:
    """The numbers that a mixed column's words and ranges stand for."""

    terms: tuple[PlacedTerm, ...]
    """The terms, in the order of their points."""
    has_numbers: bool
    """Whether it places numbers. If not, its points are on the unit scale, and a number counts as missing."""
    has_thousands: bool = False
    """Whether its numbers may be written as 1,200."""

    def number_sql(self, dialect: Dialect, column: str) -> str:
        """The number that a text column's value spells, or NULL."""
        return number_sql(dialect, column, has_thousands=self.has_thousands)

    def within(self, above: str | None, at_most: str | None) -> list[PlacedTerm]:
        """The terms whose points lie between two bounds, either of which may be absent."""
        low, high = float(above or -math.inf), float(at_most or math.inf)
        return [placed for placed in self.terms if low < placed.point <= high]

    def point_sql(self, dialect: Dialect, column: str) -> str:
        """The number that a text column's value stands for, or NULL."""
        arms = "".join(
            f" WHEN {test} THEN {dialect.double(placed.point)}"
            for placed in self.terms
            for test in among_terms(dialect, column, [placed.term])
        )
        number = self.number_sql(dialect, column) if self.has_numbers else "NULL"
        return f"COALESCE({number}, CASE{arms} END)" if arms else number


def number_text(number: float) -> str:
    """The exact spelling of a threshold, without the `.0` that the column's text would not have."""
    return repr(float(number) + 0.0).removesuffix(".0")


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
