"""Reading a column of a file or a DataFrame as the column that a model learned from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import ConnectOptions
from sqlmine.base.text import is_currency, same_unit, spelling_variants
from sqlmine.base.values import ValueType
from sqlmine.engines import Reader
from sqlmine.engines.catalog import Column
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.engines.steps import Steps
from sqlmine.files.cells import Cells, tidy
from sqlmine.files.columns import NULL_WORDS
from sqlmine.files.readings import DECIMAL_MARK, read_moment, read_number, read_time
from sqlmine.files.short_years import date_order
from sqlmine.files.spellings import (
    CLOCK,
    NUMBERS,
    UNIT,
    Spelling,
    SpellingExamples,
    bare,
    is_spelt,
    spelling_name,
)

MOST_VALUES = 50_000
"""The commonest values of a column are compared with the model's spellings."""
TRUE_WORDS = ("true", "t", "yes", "y", "1")
FALSE_WORDS = ("false", "f", "no", "n", "0")
WRITTEN_ZONE = rf"{CLOCK} ?(Z|UTC|GMT|[-+]\d)"


@dataclass(frozen=True)
class Expected:
    """A column as it was in training."""

    type: ValueType
    values: frozenset[str] = frozenset()
    """The values that the model knows."""
    has_missing: bool = False
    unit: str | None = None
    convention: str | None = None
    """Its decimal mark, or its order of day and month."""
    zone: str = "UTC"
    takes_words: bool = False
    """Whether text among its numbers is kept, to be placed on a scale."""

    @property
    def needs_text(self) -> bool:
        """Whether typing its cells would lose something."""
        return self.type.is_text or self.type is ValueType.TIMESTAMPTZ or self.convention == "ymd"


@dataclass(frozen=True)
class Conversion:
    """The SQL that reads a column as it was in training, and the type that it gives."""

    sql: str
    type: ValueType
    unread: str | None = None
    """SQL for the text of a cell that it makes NULL, though it is not empty."""


class ColumnConverter:
    """Finds the conversions that the columns of the query `rows` need."""

    def __init__(self, engine: Reader, rows: str, options: ConnectOptions) -> None:
        self._engine = engine
        self._rows = rows
        self._options = options

    def conversion(self, column: Column, expected: Expected) -> Conversion | None:
        """The conversion that makes a column like the expected one, or None if it is fine as it is."""
        name = DIALECT.quote(column.name)
        kind = expected.type
        if kind.is_text and column.type is not ValueType.OPAQUE:
            return self._respelt(column, expected)
        if kind is ValueType.REAL and column.type is ValueType.DOUBLE:
            return Conversion(f"TRY_CAST({name} AS REAL)", kind)
        if kind.is_number and column.type is ValueType.BOOLEAN:
            return Conversion(DIALECT.cast(name, ValueType.INTEGER), ValueType.INTEGER)
        if kind.compares_with(column.type) or ValueType.OPAQUE in (kind, column.type):
            return None
        text = tidy(_as_text(column))
        cell = f"if({is_spelt(text, Spelling.MISSING)}, NULL, {text})"
        try:
            value = self._value(cell, column.name, expected)
        except SqlmineError as doubt:
            raise type(doubt)(Message("{column} {doubt}", column=column.name, doubt=doubt.message)) from None
        if expected.takes_words:
            return Conversion(f"COALESCE(CAST({value} AS VARCHAR), {cell})", ValueType.TEXT)
        return Conversion(value, _read_type(kind), f"if(({value}) IS NULL, {cell}, NULL)")

    def _value(self, cell: str, name: str, expected: Expected) -> str:
        if expected.type is ValueType.BOOLEAN:
            word = f"lower({cell})"
            return f"CASE WHEN {word} IN {TRUE_WORDS} THEN true WHEN {word} IN {FALSE_WORDS} THEN false END"
        if expected.type is ValueType.TIME:
            return read_time(cell)
        if expected.type is ValueType.INTERVAL:
            return f"TRY_CAST(replace({cell}, ',', '') AS INTERVAL)"
        return self._number(cell, expected) if expected.type.is_number else self._moment(cell, name, expected)

    def _number(self, cell: str, expected: Expected) -> str:
        examples = self._examples(cell)
        doubtful = examples.get(Spelling.COMMA_OR_THOUSANDS)
        mark = DECIMAL_MARK.of(examples, self._options.decimal or expected.convention, doubtful, "point")
        is_number = is_spelt(bare(cell), *NUMBERS)
        unit = f"NULLIF({bare(cell, UNIT)}, {cell})"
        written_units = self._commonest(f"if({is_number}, {unit}, NULL)")
        wanted = expected.unit
        # As in a file, a column's only currency is read where the model knows of none.
        if not wanted and len(written_units) == 1 and is_currency(written_units[0]):
            wanted = written_units[0]
        units = ["", *(written for written in written_units if wanted and same_unit(written, wanted))]
        has_unit = f"COALESCE({unit}, '') IN ({', '.join(map(DIALECT.string, units))})"
        sql_type = "REAL" if expected.type is ValueType.REAL and not expected.takes_words else "DOUBLE"
        return f"if({is_number} AND {has_unit}, {read_number(cell, mark, sql_type)}, NULL)"

    def _moment(self, cell: str, name: str, expected: Expected) -> str:
        given = self._options.dates or expected.convention
        # Words among the dates count as missing, and have no say in the order.
        cells = rf"SELECT {cell} AS cell FROM ({self._rows}) WHERE regexp_matches({cell}, '\d[-/.]\d')"
        order = date_order(self._engine, cells, self._examples(cell), given)
        moment = read_moment(cell, order, Cells.epoch, is_past=naming.names_birth(name))
        if expected.type is not ValueType.TIMESTAMPTZ:
            return moment
        has_zone = f"regexp_matches({cell}, {DIALECT.string(WRITTEN_ZONE)})"
        return f"timezone(if({has_zone}, 'UTC', {DIALECT.string(expected.zone)}), {moment})"

    def _respelt(self, column: Column, expected: Expected) -> Conversion | None:
        """Convert a column to text in the model's spellings. None if it is such text already."""
        text = _as_text(column)
        unknown = [cell for cell in self._commonest(text) if cell not in expected.values]
        spellings: dict[str, str | None] = dict(_known_spellings(unknown, expected.values))
        if expected.has_missing:
            spellings |= dict.fromkeys(NULL_WORDS.intersection(unknown))
        if not spellings:
            return None if column.type.is_text else Conversion(text, ValueType.TEXT)
        arms = (
            f"WHEN {DIALECT.string(given)} THEN {DIALECT.cell(known)}" for given, known in spellings.items()
        )
        return Conversion(f"CASE {text} {' '.join(arms)} ELSE {text} END", ValueType.TEXT)

    def _examples(self, cell: str) -> SpellingExamples:
        steps = Steps()
        different = steps.add("different", f"SELECT DISTINCT {cell} AS cell", f"FROM ({self._rows})")
        query = steps.query(
            f"SELECT {spelling_name('cell')} AS spelt, min(cell)",
            f"FROM {different}",
            "WHERE cell NOT NULL GROUP BY spelt",
        )
        return {Spelling[name]: example for name, example in self._engine.rows(query)}

    def _commonest(self, sql: str) -> list[str]:
        """The different values of an expression, the commonest first."""
        steps = Steps()
        values = steps.add("values", f"SELECT {sql} AS v", f"FROM ({self._rows})")
        rows = self._engine.rows(
            steps.query(
                f"SELECT v FROM {values}",
                f"WHERE v NOT NULL GROUP BY v ORDER BY count(*) DESC, v LIMIT {MOST_VALUES}",
            )
        )
        return [text for (text,) in rows]


def _read_type(kind: ValueType) -> ValueType:
    if kind in (ValueType.INTEGER, ValueType.DECIMAL):
        return ValueType.DOUBLE
    return ValueType.TIMESTAMP if kind is ValueType.DATE else kind


def _as_text(column: Column) -> str:
    """SQL for a column as text. Whole numbers lose the point that they gain in a DataFrame with gaps."""
    value = DIALECT.value(DIALECT.quote(column.name), column.type)
    text = DIALECT.text(value)
    return rf"regexp_replace({text}, '\.0$', '')" if column.type.is_float else text


def _known_spellings(unknown: list[str], known: frozenset[str]) -> Iterator[tuple[str, str]]:
    """New values that surely mean a known one: in another case, or without a number's leading zeros."""
    # Where all known values are in one case, as codes of countries are, case tells no two apart.
    has_one_case = any(all(text == change(text) for text in known) for change in (str.upper, str.lower))
    # A known value counts for more, so that it leads its group.
    counts = [*((text, 1) for text in known), *((text, 0) for text in unknown)]
    for group, is_sure in spelling_variants(counts):
        usual, *variants = group
        are_same = is_sure or (has_one_case and len(usual) > 1)
        if are_same and len(known.intersection(group)) == 1:
            yield from ((variant, usual) for variant in variants)
    # A spreadsheet drops the zeros of 007. But 007 is not the code 7, nor is 1.1 the version 1.10.
    padded = defaultdict(list)
    for code in filter(str.isdecimal, known):
        padded[code.lstrip("0")].append(code)
    for text in unknown:
        digits = text.removesuffix(".0")  # pandas writes that once a column has a gap
        if not digits.isdecimal():
            continue
        codes = padded[digits.lstrip("0")]
        if len(codes) == 1 and len(digits) <= len(codes[0]):
            yield text, codes[0]
