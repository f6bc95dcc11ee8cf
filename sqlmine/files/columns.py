"""Typed columns from cells of text. Every cell has a say, so a late word or decimal is never lost."""

from dataclasses import dataclass, replace

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import ConnectOptions
from sqlmine.base.text import is_currency
from sqlmine.engines import Reader
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.files.agreement import ConventionAgreement
from sqlmine.files.cells import CELLS, Cells, StackedFile, tidy
from sqlmine.files.column_stats import NO_UNITS, NUMBER_NAMES, ColumnStats, count_spellings
from sqlmine.files.lookalikes import are_choices, are_exponent_codes, are_versions
from sqlmine.files.readings import DATE_ORDER, DECIMAL_MARK, plain_number, read_moment, read_number, read_time
from sqlmine.files.short_years import ShortYears, date_order, fit_year_first
from sqlmine.files.spellings import (
    DATES,
    NUMBERS,
    Spelling,
    SpellingExamples,
    is_spelt,
    spelling_name,
)

NULL_WORDS = {"NA", "NULL", "NaN", "nan", "<NA>", "#N/A", "\\N"}
"""What programs write for a missing value of any type."""
ORDERED_DATES = {Spelling.DAY_FIRST, Spelling.MONTH_FIRST, Spelling.DAY_OR_MONTH_FIRST}
WHOLE_CURRENCIES = {"₫", "đ", "VND", "Rp", "¥", "₩"}
QUICK = {
    Spelling.POINT_NUMBER: "TRY_CAST(if({0} BETWEEN '00' AND '0:' OR {0} > ':', NULL, {0}) AS DOUBLE)",
    Spelling.WHOLE: "if(CAST(TRY_CAST({0} AS BIGINT) AS VARCHAR) = {0}, TRY_CAST({0} AS BIGINT), NULL)",
    Spelling.ISO_DATE: "TRY_CAST(if(strlen({0}) = 10 OR strlen({0}) = 19, {0}, NULL) AS TIMESTAMP)",
}
"""For the commonest spellings, a cast that is NULL for other cells, and faster than a regular expression."""
IS_TIDY = "strlen({0}) = length({0}) AND {0} > '!' AND NOT suffix({0}, ' ') AND NOT suffix({0}, '\t')"
ABORT = "error('a cell is unlike those of the first rows')"
"""Ends a load in one pass."""


@dataclass(frozen=True)
class ColumnReading:
    """The SQL that types one column's cells, and what to tell the user about it."""

    sql: str
    type: str
    unit: str | None = None
    note: str | None = None
    is_doubtful: bool = False
    convention: str | None = None


class ColumnReader:
    """Decides how each column of CELLS is read. What one column proves may settle the doubts of others."""

    def __init__(self, engine: Reader, cells: Cells, options: ConnectOptions, *, is_sample: bool) -> None:
        """If CELLS `is_sample`, a reading's SQL fails on any other cell that might change it."""
        self._is_sample = is_sample
        self._separators = {part.separator for part in cells.parts.values()} or {cells.separator}
        self._engine = engine
        self._cells = cells
        self._stats = count_spellings(engine, cells.columns)
        typed = {
            column: stats.examples
            for column, stats in self._stats.items()
            if stats.examples and Spelling.WORDS not in stats.examples
        }
        # A column that may be something else proves nothing about the others.
        self._lists = {
            column
            for column in typed
            if self._separators & {",", None} and are_choices(engine, self._query(column), typed[column])
        }
        shown_mark = DECIMAL_MARK.shown(typed[column] for column in typed.keys() - self._lists)
        first_rows_mark = None if self._lists else cells.decimal_mark
        self._mark = options.decimal or shown_mark or first_rows_mark
        self._short_years = {
            column: ShortYears(engine, self._query(column), examples, is_sample=is_sample)
            for column, examples in typed.items()
            if not options.dates
        }
        dated = typed.keys() - {column for column, years in self._short_years.items() if years.doubtful}
        self._order = options.dates or DATE_ORDER.shown(typed[column] for column in dated)
        examples = {column: stats.examples for column, stats in self._stats.items()}
        self._marks = ConventionAgreement(
            engine, cells, DECIMAL_MARK, options.decimal, examples, typed.keys() - self._lists
        )
        stated_order = None if options.dates == "ymd" else options.dates
        self._orders = ConventionAgreement(engine, cells, DATE_ORDER, stated_order, examples, dated)
        self._null_words = NULL_WORDS.intersection(
            word for column in typed for word in self._stats[column].na_values
        )

    def read(self, column: str, name: str, *, as_text: bool = False) -> ColumnReading:
        """How to read a column. One that is in doubt stays text, and its note says why."""
        try:
            return self._text(column, self._stats[column]) if as_text else self._reading(column, name)
        except SqlmineError as doubt:
            sql = ABORT if self._is_sample else column
            return ColumnReading(sql, "VARCHAR", note=doubt.message, is_doubtful=True)

    def _reading(self, column: str, name: str) -> ColumnReading:
        stats = self._stats[column]
        cell = self._cell(column)
        spellings = stats.examples.keys()
        if column in self._lists and self._mark != "comma":
            note: str = Message(
                "has cells such as {example}, which are read as lists of answers."
                " If they are numbers, add {option.decimal} comma.",
                example=stats.examples[Spelling.COMMA_NUMBER],
            )
            return replace(self._text(column, stats), note=note)
        if lookalikes := self._lookalikes(column, name, stats):
            note = (
                f"is read as text: it seems to hold {lookalikes}. If they are numbers, cast it in a SELECT."
            )
            return replace(self._text(column, stats), note=note)
        if not spellings:
            text = self._text(column, stats)
            return replace(text, sql=f"if({cell} IS NULL, {text.sql}, {ABORT})")
        typed = self._typed(column, name, stats)
        if typed is None:
            return self._text(column, stats)
        if not spellings <= NUMBERS:
            [impossible] = self._engine.row(f"SELECT min({cell}) FROM {CELLS} WHERE ({typed.sql}) IS NULL")
            if impossible:
                raise SqlmineError(f"has {impossible}, which is no real date or time. Mend or empty it.")
        return replace(typed, sql=_guarded(typed, cell, stats.examples)) if self._is_sample else typed

    def _lookalikes(self, column: str, name: str, stats: ColumnStats) -> str | None:
        """What the cells are, if they only look like numbers."""
        if not stats.examples.keys() <= NUMBERS:
            return None
        if are_exponent_codes(self._engine, self._query(column), stats.examples):
            return "codes like 12E3"
        if are_versions(self._engine, self._query(column), stats.examples, name):
            return "versions or codes, where 3.10 is not 3.1"
        return None

    def _date_order(self, column: str, examples: SpellingExamples) -> str:
        """The order of day, month and year in a column's dates. Raises an error if it is in doubt."""
        if short_years := self._short_years.get(column):
            order = DATE_ORDER.of(examples, self._order, examples.get(Spelling.DAY_OR_MONTH_FIRST), "dmy")
            # Only dates that are spelt alike tell where the year is.
            settled = {mark for other in self._short_years.values() for mark in other.year_last}
            short_years.require_year_last(settled)
        else:
            order = date_order(self._engine, self._query(column), examples, self._order)
        if order != "ymd":
            self._orders.require(column, order, _usual_order)
        return order

    def _require_one_mark(self, column: str, mark: str, unit: str | None) -> None:
        """Refuse to read a column with this decimal mark if one of several files may mean the other."""
        if unit not in WHOLE_CURRENCIES:
            self._marks.require(
                column, mark, lambda part, _: "point" if _has_points(part.separator, unit) else None
            )

    def _cell(self, column: str) -> str:
        """The column, with NULL for the marks of a missing value."""
        missing = ", ".join(map(DIALECT.string, self._stats[column].na_values))
        return f"if({column} IN ({missing}), NULL, {column})" if missing else column

    def _query(self, column: str) -> str:
        return f"SELECT {self._cell(column)} AS cell FROM {CELLS}"

    def _typed(self, column: str, name: str, stats: ColumnStats) -> ColumnReading | None:
        """The reading of a column of numbers, dates or times; None for any other."""
        cell = self._cell(column)
        examples = stats.examples
        spellings = examples.keys()
        if spellings <= {Spelling.TIME}:
            return ColumnReading(read_time(cell), "TIME")
        if spellings <= {Spelling.TIME, Spelling.DURATION}:
            return ColumnReading(f"TRY_CAST(replace({cell}, ',', '') AS INTERVAL)", "INTERVAL")
        are_dates = spellings <= DATES or (
            self._order == "ymd" and fit_year_first(self._engine, self._query(column))
        )
        if are_dates or (spellings <= DATES | NUMBERS and self._has_serial_dates(cell, name, stats)):
            order = self._date_order(column, examples)
            return ColumnReading(
                read_moment(cell, order, self._cells.epoch, is_past=naming.names_birth(name)),
                "TIMESTAMP",
                note=None if are_dates else "has numbers that are read as a spreadsheet's serial dates.",
                convention=order if spellings & ORDERED_DATES or order == "ymd" else None,
            )
        return self._numbers(column, name, stats) if spellings <= NUMBERS else None

    def _numbers(self, column: str, name: str, stats: ColumnStats) -> ColumnReading | None:
        """The reading of cells that are spelt as numbers. None if they mix units, or are padded codes."""
        cell = self._cell(column)
        examples = stats.examples
        spellings = examples.keys()
        unit = stats.unit
        if stats.units and not unit:
            return None
        is_clear = any(_has_points(separator, unit) for separator in self._separators)
        doubtful = examples.get(Spelling.COMMA_OR_THOUSANDS) or examples.get(Spelling.POINT_OR_THOUSANDS)
        other_mark = "comma" if Spelling.POINT_OR_THOUSANDS in spellings else "point"
        in_file = other_mark if unit in WHOLE_CURRENCIES else self._mark
        mark = DECIMAL_MARK.of(examples, in_file, None if is_clear else doubtful, "point")
        if stats.padded and not self._are_amounts(read_number(cell, mark), name, stats):
            return None
        self._require_one_mark(column, mark, unit)
        if spellings <= {Spelling.WHOLE, Spelling.LONG_WHOLE}:
            sql_type = "HUGEINT" if Spelling.LONG_WHOLE in spellings else "BIGINT"
            return ColumnReading(read_number(cell, "point", sql_type), sql_type, unit)
        return ColumnReading(read_number(cell, mark), "DOUBLE", unit, convention=mark)

    def _has_serial_dates(self, cell: str, name: str, stats: ColumnStats) -> bool:
        """Whether the numbers are days from 1927 to 2119, among dates or under the name of a date."""
        numbers = stats.number_rows
        words = naming.words(name)
        if naming.names_date(name) or numbers < 0.9 * stats.rows.total():
            first_digit = "[1-7]"
        elif len(words) > 1 and words[-1] in ("at", "on"):
            # `spent_on` may be an amount, so such a name takes days from 2009 to 2036.
            first_digit = "4"
        else:
            return False
        are_days = rf"count_if(regexp_full_match({cell}, '{first_digit}\d{{4}}([.,]\d+)?')) = {numbers}"
        return not stats.units and self._holds(are_days)

    def _are_amounts(self, number: str, name: str, stats: ColumnStats) -> bool:
        """Whether zero-padded numbers are amounts. Codes are rarely padded, or few, or fill their range."""
        if naming.names_label(name):
            return False
        if naming.names_measure(name):
            return True
        values, least, most = (f"{aggregate}(DISTINCT {number})" for aggregate in ("count", "min", "max"))
        is_spread = f"{most} >= 10 * {least} AND {most} - {least} > 2 * {values} AND {most} < 1e9"
        enough = f"({values} >= 20 OR {values} > count(*) / 2)"
        return stats.padded > stats.rows.total() / 2 and self._holds(f"{is_spread} AND {enough}")

    def _text(self, column: str, stats: ColumnStats) -> ColumnReading:
        """The reading of a column as text, in which any amounts among words are written plainly."""
        spellings = stats.examples.keys()
        unit = stats.unit
        sql = quickly_tidy(column)
        # Among codes such as US and DE, NA is one more.
        are_codes = f"bool_and(regexp_full_match({column}, '[A-Z]{{2,5}}'))"
        nulls = [
            word for word in self._null_words & stats.na_values if word != "NA" or not self._holds(are_codes)
        ]
        if nulls:
            sql = f"CASE WHEN {column} NOT IN ({', '.join(map(DIALECT.string, nulls))}) THEN {sql} END"
        # Among words, 1,2 may be a list, so it takes the rest of the file or a currency to make it a number.
        mark = self._mark
        if not mark and ";" in self._separators:
            mark = DECIMAL_MARK.shown([stats.examples])
        has_commas = mark == "comma" and Spelling.POINT_NUMBER not in spellings and not stats.units
        if Spelling.WORDS in spellings and not stats.padded and (has_commas or (unit and is_currency(unit))):
            is_number = f"{spelling_name(column)} IN {NUMBER_NAMES}"
            mark = DECIMAL_MARK.shown([stats.examples]) or mark
            if mark:
                self._require_one_mark(column, mark, unit)
            plain = plain_number(column, mark or "point")
            return ColumnReading(f"CASE WHEN {is_number} THEN {plain} ELSE {sql} END", "VARCHAR", unit)
        if spellings <= NUMBERS and stats.units and not unit and NO_UNITS.isdisjoint(stats.units):
            shown = sorted(stats.units)[:4]
            if stats.units.total() < stats.rows.total():
                shown.append("none")
            note = f"mixes units ({', '.join(shown)}), so it is read as text. Convert them to one."
            return ColumnReading(sql, "VARCHAR", note=note)
        return ColumnReading(sql, "VARCHAR")

    def _holds(self, test: str) -> bool:
        return bool(self._engine.row(f"SELECT {test} FROM {CELLS}")[0])


def quickly_tidy(column: str) -> str:
    """SQL that tidies only the cells that need it, for a load in one pass straight from the file."""
    return f"if({IS_TIDY.format(column)}, {column}, {tidy(column)})"


def _has_points(separator: str | None, unit: str | None) -> bool:
    """Where commas part the cells, or after $, a point is the decimal mark. But 1.200 € may be either."""
    return unit in ("$", "£") or (separator == "," and not (unit and is_currency(unit)))


def _usual_order(_: StackedFile, examples: SpellingExamples) -> str | None:
    """Dates with dots have the day first."""
    return "dmy" if Spelling.DOTTED_DATE in examples else None


def _guarded(reading: ColumnReading, cell: str, examples: SpellingExamples) -> str:
    """The reading's SQL, made quick for the usual cell, and failing on one of any other spelling."""
    quick = next((cast.format(cell) for spelling, cast in QUICK.items() if spelling in examples), "NULL")
    known = f"if({is_spelt(cell, *examples)}, COALESCE({reading.sql}, {ABORT}), {ABORT})"
    return f"CAST(COALESCE({quick}, if(COALESCE({cell}, '') = '', NULL, {known})) AS {reading.type})"
