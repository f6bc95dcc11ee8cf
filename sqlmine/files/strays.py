"""The rows below a header that are not the table's: totals, notes, repeated headings and other tables."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.engines import Reader
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.files.cells import CELLS, Cells
from sqlmine.files.file_rows import MANY_ROWS, MEAN, NOTE, STATISTIC, TOTAL, FileRow, RowPattern, fetch_rows
from sqlmine.files.readings import read_number
from sqlmine.files.spellings import NUMBERS

TAIL_ROWS = 50
"""This many last rows are always looked at, since notes and totals may stand there without a label."""
# The shares below were chosen on the files of the tests.
ROUNDING = 0.005
"""How far a total may be from the sum of its rows, if these are rounded."""
SUPPRESSION = 0.3
"""How far a total may be from the sum of many rows, if some of them are withheld."""


def suspect_sql(cells: Cells, shape: RowPattern, above: Sequence[FileRow]) -> str:
    """A quick test that the table's rows fail, and that labelled totals, notes and repeated headings pass."""
    first_cell = f"COALESCE({', '.join(cells.columns)})"
    cells_above = (cell for row in above for cell in row.cells.values())
    second_is_total = [
        f"regexp_matches({column}, '{TOTAL}')" for column in cells.columns[1:2] if column not in shape.typed
    ]
    repeats = f"{first_cell} IN ({', '.join(map(DIALECT.string, ['', *cells_above]))})"
    labelled = f"({first_cell} NOT BETWEEN '0' AND ':' AND regexp_matches({first_cell}, '{TOTAL}|{NOTE}'))"
    return " OR ".join([labelled, *second_is_total, repeats])


def suspect_end_sql(shape: RowPattern) -> str:
    """A test for the last row: a total lacks a label that all rows have, and a note lacks most cells."""
    unlabelled = [f"{column} IS NULL" for column in sorted(shape.always_full - shape.typed)]
    gaps = " + ".join(f"CAST({column} IS NULL AS INTEGER)" for column in sorted(shape.full)) or "0"
    return " OR ".join([*unlabelled, f"2 * ({gaps}) >= {max(len(shape.full), 1)}"])


def find_strays(
    engine: Reader, cells: Cells, shape: RowPattern, above: list[FileRow]
) -> Iterator[tuple[FileRow, str]]:
    """The rows below the header that are not the table's, with what each is. `above` are those before."""
    is_in_tail = f"line IN (SELECT line FROM {CELLS} ORDER BY line DESC LIMIT {TAIL_ROWS})"
    has_only_words = f"regexp_full_match(concat({', '.join(shape.typed) or 0}), '\\D+')"
    is_suspect = suspect_sql(cells, shape, above)
    rows = fetch_rows(engine, cells, f"({is_suspect} OR {has_only_words} OR is_set_off OR {is_in_tail})")
    totals = set(_totals(engine, shape, rows))
    closing_rows = takewhile(lambda row: row.line in totals or shape.is_footer(row), reversed(rows))
    ending_lines = [
        row.line
        for row in closing_rows
        if row.is_set_off or row.line in totals or shape.is_note(row, NOTE) or shape.is_footnote(row)
    ]
    headings = {frozenset(row.cells.values()): row.cells for row in above}
    notes_start = min(ending_lines, default=math.inf)
    for place, row in enumerate(rows):
        if heading := headings.get(frozenset(row.cells.values())):
            if heading != row.cells and len(heading) > 1:
                raise SqlmineError(f"The columns change their order in {row}. Save the parts alike.")
            yield row, "a repeated heading"
        elif row.line in totals:
            yield row, "a total"
        elif shape.is_note(row) or row.line >= notes_start:
            yield row, "a note"
        elif row.is_set_off and shape.is_heading(row) and len(row.cells) > 1:
            if rows[-1].line - row.line > min(TAIL_ROWS, row.line / 2):
                raise SqlmineError(
                    Message("Another table seems to start in {row}. Choose one with {option.range}.", row=row)
                )
            yield from ((other, "another table") for other in rows[place:])
            return


def _totals(engine: Reader, shape: RowPattern, suspects: Sequence[FileRow]) -> Iterator[int]:
    """The lines that sum up the rows since the top or an earlier total, those that follow, or all others."""
    unlabelled = [row for row in suspects[-1:] if shape.gaps(row) - shape.typed]
    rows = [row for row in suspects if row.starts_like(TOTAL, 2) or row in unlabelled]
    columns = [column for column in shape.typed if any(row.spellings.get(column) in NUMBERS for row in rows)]
    if not columns:
        return
    figures, running, whole = _fetch_sums(engine, shape, rows, columns)
    # The sums of the rows between each of these and the next, or the end.
    following = np.concatenate([(running - figures)[1:], whole[:1]]) - running
    totalled = np.zeros(len(columns) + 1)
    starts = [np.zeros(len(columns) + 1)]  # the sums before the top, and before each total
    for place, row in enumerate(rows):
        before = running[place] - figures[place] - totalled
        spans = [before - start for start in starts[:1] + starts[-TAIL_ROWS:]]
        rows_since_total = spans[-1][-1]
        # Max may be a name, so it counts only between the last total and the end.
        is_at_end = len(starts) > 1 and not rows_since_total and not following[place:, -1].any()
        spans.append(following[place])
        rows_before = before[-1]
        if not rows_before:
            spans.append(whole[place] - figures[place])
        is_statistic = is_at_end and row.starts_like(STATISTIC, 2)
        if is_statistic or any(_sums_up(shape, row, columns, figures[place], span) for span in spans):
            totalled = totalled + figures[place]
            starts.append(before)
            yield row.line


def _fetch_sums(
    engine: Reader, shape: RowPattern, rows: Sequence[FileRow], columns: Sequence[str]
) -> tuple[Floats, Floats, Floats]:
    """For each of the rows: its figures, their running sums, and the sums of all rows.

    Each has shape (rows, columns + 1). The last entry counts rows.
    """
    mark = shape.decimal_mark or "point"
    terms = [*(f"COALESCE({read_number(column, mark)}, 0)" for column in columns), "1"]
    forms = ("{}", "sum({}) OVER (ORDER BY line)", "sum({}) OVER ()")
    sums = engine.rows(
        f"SELECT {', '.join(form.format(term) for form in forms for term in terms)} FROM {CELLS}"
        f" QUALIFY line IN (SELECT unnest({[row.line for row in rows]})) ORDER BY line"
    )
    figures, running, whole = np.array(sums, float).reshape(len(rows), 3, -1).swapaxes(0, 1)
    return figures, running, whole


def _sums_up(shape: RowPattern, row: FileRow, columns: Sequence[str], figures: Floats, span: Floats) -> bool:
    """Whether a row's figures are the totals or means of some other rows.

    `span` has those rows' sums, and last their number. A label is not enough: it may name a customer.
    """
    compared = zip(columns, figures, span, strict=False)
    span_rows = span[-1]
    # In a row with more than a label and figures, a small count or a copy of one other row may be chance.
    if len(row.cells.keys() - columns) < 2:
        least = 0.0
    elif span_rows > 1:
        least = 10.0
    else:
        least = math.inf
    ratios = {
        column: figure / total
        for column, figure, total in compared
        if figure and total and abs(figure) >= least
    }
    is_labelled = row.starts_like(TOTAL, 2)
    are_many = span_rows >= MANY_ROWS
    means = {column for column, ratio in ratios.items() if abs(ratio * span_rows - 1) < 4 * ROUNDING}
    is_margin = row.starts_like("(?i)^grand total$", 2) or (row.starts_like("^All$") and shape.gaps(row))
    if is_margin and ratios and all(abs(ratio - 0.5) < ROUNDING for ratio in ratios.values()):
        raise SqlmineError(f"The rows add up to twice {row}, so some are subtotals. Save it without them.")
    if is_margin or (row.starts_like(MEAN, 2) and 2 * len(means) > len(ratios)):
        return True
    if is_labelled and (shape.gaps(row) or shape.foreign(row) & shape.typed):
        is_loose = are_many and shape.fitting(row) <= shape.typed
        return any(abs(ratio - 1) < (SUPPRESSION if is_loose else ROUNDING) for ratio in ratios.values())
    # Otherwise the figures are all the evidence. Small counts may add up by chance, but these recur.
    tolerance = ROUNDING if are_many else ROUNDING / 10
    sums = {
        column
        for column, ratio in ratios.items()
        if abs(ratio - 1) < tolerance and not shape.recurs(row, column)
    }
    agree = 2 * len(sums | means) >= len(ratios) if are_many else sums == ratios.keys()
    return bool(sums) and agree and span_rows >= (2 if is_labelled else 3)
