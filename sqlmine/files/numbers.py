"""Numbers in text: which decimal mark a column has, and the SQL that reads it."""

from collections.abc import Iterable

from sqlmine.engines.duckdb import DIALECT
from sqlmine.errors import SqlmineError
from sqlmine.files.spellings import GROUP_GAPS, WHOLE_NUMBERS, Examples, Spelling, is_spelt

MARKS = {Spelling.POINT_NUMBER: "point", Spelling.COMMA_NUMBER: "comma"}


def shown_mark(columns: Iterable[Examples]) -> str | None:
    """The decimal mark that the cells prove, if they prove one and only one."""
    marks = {MARKS[spelling] for examples in columns for spelling in examples if spelling in MARKS}
    return marks.pop() if len(marks) == 1 else None


def column_mark(name: str, examples: Examples, file_mark: str | None, separator: str | None) -> str:
    if MARKS.keys() <= examples.keys():
        point, comma = (examples[spelling] for spelling in MARKS)
        raise SqlmineError(f"Column {name} has both {point} and {comma}. Write them with one decimal mark.")
    if mark := shown_mark([examples]) or file_mark:
        return mark
    # Where commas part the cells, 1.234 has a decimal point.
    doubtful = examples.get(Spelling.COMMA_OR_THOUSANDS) or (
        separator != "," and examples.get(Spelling.POINT_OR_THOUSANDS)
    )
    if doubtful:
        raise SqlmineError(
            f"In column {name}, {doubtful} could have a decimal mark or a thousands separator. "
            "Name the decimal mark with --decimal point or --decimal comma."
        )
    return "point"


def number_type(examples: Examples) -> str:
    if not examples.keys() <= WHOLE_NUMBERS:
        return "DOUBLE"
    return "HUGEINT" if Spelling.LONG_WHOLE in examples else "BIGINT"


def read_number(cell: str, mark: str, sql_type: str) -> str:
    text = _with_point(cell) if mark == "comma" else cell
    # Most cells need only the cast.
    return f"COALESCE(TRY_CAST({text} AS {sql_type}), CAST({_plain(text)} AS {sql_type}))"


def rewrite_decimal_commas(cell: str) -> str:
    """Text in which just the numbers change, to have a decimal point."""
    return (
        f"CASE WHEN {is_spelt(cell, Spelling.COMMA_NUMBER)} THEN {_plain(_with_point(cell))} ELSE {cell} END"
    )


def _with_point(cell: str) -> str:
    return f"replace(replace({cell}, '.', ''), ',', '.')"


def _plain(number: str) -> str:
    """Without thousands separators, and with any sign as a leading hyphen."""
    bare = f"translate({number}, {DIALECT.string(f'−(,){GROUP_GAPS}')}, '--')"
    return rf"regexp_replace({bare}, '^(.+)-$', '-\1')"
