"""Where the table is among a file's cells: its header, and the titles, totals and notes around it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.engines.base import Engine
from sqlmine.engines.duckdb import DIALECT
from sqlmine.errors import SqlmineError
from sqlmine.files.cells import CELLS, Cells, column_names
from sqlmine.files.readings import DECIMAL_MARK, read_number
from sqlmine.files.spellings import DATES, NUMBERS, Spelling, spelling_name
from sqlmine.options import ConnectOptions

MEAN = r"(?i:^(?:average|avg|mean|durchschnitt|trung bình):?$)"
STATISTIC = f"{MEAN}|(?i:^(?:median|max|min):?$)"
TOTAL_WORDS = r"\b(?:sub-?)?tot(?:als?|ale|aal)\b|^(?:sum|\w*summe|\w*gesamt|tổng|cộng|all)\b|^[合总總][計计]"
TOTAL = f"(?i:{TOTAL_WORDS})|{STATISTIC}"
COMMENT = r"^(?:[#*†]+ |//|```)"
NOTE = rf"{COMMENT}|^(?i:\*+\w|\(?\d\) |\[\w\] |(?:notes?|sources?)\b|\(?\d+ rows?\b|[^:]{{1,30}}:(?: |$))"
FOOTNOTE = r"^(?:\d{1,2}[.)]? |\(?[a-z]\) |[¹²³⁴-⁹] ?)(?:\S.*\.|(?:\S+ ){3,}\S+)$"
"""A mark and a sentence. Without the sentence it could be an address."""
HEAD_ROWS, TAIL_ROWS, MOST_HEADINGS = 200, 50, 10
# The shares below were chosen on the files of the tests.
FULL_SHARE, RARE_SHARE = 0.8, 0.1
ROUNDING, SUPPRESSION, MANY_ROWS = 0.005, 0.3, 5
"""How far a total may be from the sum of its rows, if these are rounded, or if some of many are withheld."""


@dataclass(frozen=True)
class FileRow:
    line: int
    is_set_off: bool
    cells: dict[str, str]
    """By column, those that are filled."""
    spellings: dict[str, Spelling]

    def starts_like(self, pattern: str, cells: int = 1) -> bool:
        return any(re.search(pattern, cell) for cell in list(self.cells.values())[:cells])

    def form(self, column: str) -> str:
        """The cell, with the digits in a word made alike, so that S1 is like S2."""
        cell = self.cells[column]
        return re.sub(r"\d+", "0", cell) if self.spellings[column] is Spelling.WORDS else cell

    def __str__(self) -> str:
        return f"line {self.line} ({', '.join(self.cells.values())[:40]})"


@dataclass(frozen=True)
class Layout:
    """The table that was found on a page, the rows left out of it, and tests for more such rows."""

    cells: Cells
    """The table's columns."""
    left_out: Sequence[str]
    suspect_sql: str
    """A quick test of a row's cells, true for an empty row and for what may be a total, note or heading."""
    suspect_end_sql: str
    """One for the last row, true if it may be a total or a note that has no label."""


def fetch_rows(engine: Engine, cells: Cells, which: str) -> list[FileRow]:
    columns = ", ".join(cells.columns)
    rows = f"SELECT line, is_set_off, [{columns}] AS cells FROM {CELLS} WHERE concat({columns}) <> ''"
    found, spellings = [], f"list_transform(cells, lambda cell: {spelling_name('cell')})"
    query = f"SELECT *, {spellings} FROM ({rows} AND {which}) ORDER BY line"
    for line, is_set_off, texts, names in engine.rows(query):
        own = {at: text for at, text in zip(cells.columns, texts, strict=True) if text}
        spelt = {at: Spelling[name] for at, name in zip(cells.columns, names, strict=True) if at in own}
        found.append(FileRow(line, is_set_off, own, spelt))
    return found


class RowPattern:
    """Learned from the first rows, of which most are the table's."""

    def __init__(self, head: Sequence[FileRow]) -> None:
        self.width = max(len(row.cells) for row in head)
        usual = [row for row in head if 2 * len(row.cells) > self.width and not row.starts_like(TOTAL, 2)]
        rows = [row for row in usual if row.cells != usual[0].cells]
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        kinds = Counter(
            (at, spelt is Spelling.WORDS)
            for row in _below_headings(rows)
            for at, spelt in row.spellings.items()
        )
        for row in rows:
            for at in row.cells:
                self.counts[at][row.form(at)] += 1
        self.full = {at for at, own in self.counts.items() if own.total() >= max(FULL_SHARE * len(rows), 1)}
        self.always_full = {at for at in self.full if self.counts[at].total() == len(rows)}
        self._most_words = {at: max(len(form.split()) for form in forms) for at, forms in self.counts.items()}
        self.typed = {at for at in self.counts if kinds[at, False] > kinds[at, True]}
        """The columns of numbers, dates or times."""
        self.mixed = {at for at in self.typed if kinds[at, True] > max(RARE_SHARE * kinds[at, False], 2)}
        self.decimal_mark = DECIMAL_MARK.shown(
            [row.spellings[at]] for row in head for at in self.typed & {*row.cells}
        )
        # A column of one word, as of a ticked box, may have that value for its name too.
        self.texts = {at for at, own in self.counts.items() if len(own) > 1 or "0" in min(own)} - self.typed
        rare = {at: list(self.counts[at].values()).count(1) / self.counts[at].total() for at in self.texts}
        self.categories = {at for at, share in rare.items() if share <= RARE_SHARE}

    def recurs(self, row: FileRow, column: str) -> bool:
        return self.counts[column][row.form(column)] > 1

    def fitting(self, row: FileRow) -> set[str]:
        """The cells that are like others of their column."""
        values = {at for at, one in row.spellings.items() if one not in (Spelling.WORDS, Spelling.MISSING)}
        words = {at for at in (row.cells.keys() & self.texts) - values if self.recurs(row, at)}
        return (values & self.typed) | words

    def foreign(self, row: FileRow) -> set[str]:
        """The words that stand out among numbers, or among categories."""
        judged = (at for at in self.typed | self.categories if row.spellings.get(at) is Spelling.WORDS)
        return {at for at in judged if not self.recurs(row, at)}

    def gaps(self, row: FileRow) -> set[str]:
        return self.full - row.cells.keys()

    def is_heading(self, row: FileRow) -> bool:
        """A row of names or units, a rule, or the columns' numbers. One word alone may be a value."""
        foreign, text = self.foreign(row), " ".join(row.cells.values())
        if not text.strip("-–—=+ ") or text.startswith(("(1) (2) (3)", "(A) (1) (2)", "A B 1 2 3")):
            return True
        stands_out = foreign & self.typed or (foreign and len(row.cells) > 1)
        return bool(stands_out) and len(foreign | self.gaps(row)) > 1 and not self.fitting(row)

    def is_note(self, row: FileRow, pattern: str = COMMENT) -> bool:
        """A mostly empty row that starts with the pattern, or with words where numbers belong."""
        if not self.gaps(row) or 2 * len(row.cells) > self.width + 1:
            return False
        is_misplaced = next(iter(row.cells)) in self.foreign(
            row
        ) & self.typed - self.mixed and not self.fitting(row)
        # In lower case it is more likely a value, such as `very high`.
        return (is_misplaced and not row.starts_like("^[a-z]")) or row.starts_like(pattern)

    def is_footnote(self, row: FileRow) -> bool:
        """A row that is a note right below the table: a numbered sentence, or one longer than any value."""
        if not self.is_note(row, "") or self.fitting(row):
            return False
        (column, cell), *others = row.cells.items()
        is_long = not others and len(cell.split()) > max(3, 2 * self._most_words.get(column, 0))
        return is_long or bool(re.search(FOOTNOTE, " ".join(row.cells.values())))

    def is_footer(self, row: FileRow) -> bool:
        """A row that is a note if it stands apart below the table: it has prose, or nothing that fits."""
        has_prose = any(len(cell.split()) > 2 for at, cell in row.cells.items() if not self.recurs(row, at))
        return self.is_note(row, "" if has_prose or not self.fitting(row) else NOTE)


def _below_headings(rows: Sequence[FileRow]) -> Sequence[FileRow]:
    """Without the rows of only words that may outnumber the few rows with numbers or dates below them."""
    worded = list(takewhile(lambda row: set(row.spellings.values()) == {Spelling.WORDS}, rows))
    rest = rows[len(worded) :]
    if not len(rest) <= len(worded) <= 3:
        return rows
    # Cells such as `<0.5` are values.
    named = {at for row in worded for at, cell in row.cells.items() if re.search(r"[^\W\d]", cell)}
    values = [sum(row.spellings.get(at) in NUMBERS | DATES for at in named) for row in rest]
    return rest if min(values, default=0) > 1 else rows


def find_table(engine: Engine, cells: Cells, options: ConnectOptions) -> Layout:
    """Delete all other rows from CELLS."""
    if options.range:
        (first, top), (last, bottom) = options.corners
        cells = replace(cells, columns=cells.columns[first : last + 1] or ["NULL"])
        engine.execute(f"DELETE FROM {CELLS} WHERE line NOT BETWEEN {top} AND {bottom}")
    head = fetch_rows(engine, cells, f"line >= {options.header_row or 0} ORDER BY line LIMIT {HEAD_ROWS}")
    if options.header_row and not (head and head[0].line == options.header_row):
        raise SqlmineError(f"Line {options.header_row} is empty.")
    if not head:
        raise SqlmineError("The range is empty." if options.range else "It is empty.")
    shape = RowPattern(head)
    header, start = find_header(head, shape, options)
    above = fetch_rows(engine, cells, f"line < {start}")
    engine.execute(f"DELETE FROM {CELLS} WHERE line < {start}")
    strays = [(row, "a title") for row in above if row not in header]
    strays += [(row, "a further heading") for row in header[1:]]
    strays += [] if options.range else find_strays(engine, cells, shape, above)
    engine.execute(f"DELETE FROM {CELLS} WHERE line IN (SELECT unnest({[row.line for row, _ in strays]}))")
    table = _named(engine, replace(cells, decimal_mark=shape.decimal_mark), headings(header, cells.columns))
    if not options.range:
        _require_one_table(engine, table)
    is_suspect = f"COALESCE({', '.join(table.columns)}) IS NULL OR {suspect_sql(table, shape, above)}"
    return Layout(table, [f"{row}, {what}" for row, what in strays], is_suspect, _suspect_end_sql(shape))


def _require_one_table(engine: Engine, cells: Cells) -> None:
    """Refuse tables side by side: an empty column parts them, and a full one ends before the other."""
    places = [int(column[1:]) for column in cells.columns]
    for gap in (at for at in range(2, len(places) - 1) if places[at] > places[at - 1] + 1):
        for side in (cells.columns[:gap], cells.columns[gap:]):
            is_full, is_filled = (
                " AND ".join(f"{at} NOT NULL" for at in side),
                f"COALESCE({', '.join(side)}) NOT NULL",
            )
            end = f"(SELECT max(line) FROM {CELLS} WHERE {is_filled})"
            test = f"bool_and({is_full}) FILTER (line <= {end}) AND count_if(line > {end}) > 1"
            if engine.row(f"SELECT {test} FROM {CELLS}")[0]:
                raise SqlmineError(
                    f"Another table seems to start in the column {cells.names[gap]}. Choose one with --range."
                )


def _named(engine: Engine, cells: Cells, named: dict[str, str]) -> Cells:
    """The columns that have a heading or a value."""
    first_lines = ", ".join(f"min(line) FILTER ({at} NOT NULL)" for at in cells.columns)
    lines = dict(zip(cells.columns, engine.row(f"SELECT {first_lines} FROM {CELLS}"), strict=True))
    kept = [at for at in cells.columns if lines[at] or at in named]
    if (
        cells.separator in (" ", "\t")
        and list(named) == kept[:-1]
        and lines[kept[-1]] == min(filter(None, lines.values()))
    ):
        named = dict(zip(kept[1:], named.values(), strict=True))  # R and pandas leave the index unnamed
    if cells.separator and named and kept[-1] not in named:
        raise SqlmineError(
            f"Line {lines[kept[-1]]} has more cells than the header. Put quotes around a cell with a"
            " separator, or name the table's cells with --range."
        )
    first_short = f"SELECT min(line) FROM {CELLS} WHERE {kept[-1]} IS NULL"
    if cells.separator == " " and (short := engine.row(first_short)[0]):
        raise SqlmineError(f"Line {short} lacks a cell, and spaces do not show which. Write NA for it.")
    return replace(cells, columns=kept, names=column_names(named.get(at, "") for at in kept))


def find_header(
    head: Sequence[FileRow], shape: RowPattern, options: ConnectOptions
) -> tuple[list[FileRow], int]:
    """The rows of the header, and the line from which the table's own rows follow."""
    top = 0 if options.header_row or options.range else _top(head, shape, options.no_header)
    if options.no_header:
        return [], head[top].line
    if not options.places_table and _is_data(head[top], shape):
        raise SqlmineError(
            f"The header should be {head[top]}, but that looks like the rows below it. "
            "Add --no-header if there is none, or name its line with --header-row."
        )
    further = [] if options.range else takewhile(shape.is_heading, head[top + 1 : top + MOST_HEADINGS])
    header = [head[top], *further]
    return header, header[-1].line + 1


def _top(head: Sequence[FileRow], shape: RowPattern, no_header: bool) -> int:
    """The place of the first row that fills most columns, unless it belongs to something above the table."""
    wide = [at for at, row in enumerate(head) if 2 * len(row.cells) > shape.width]
    top = next((at for at in wide if not head[at].starts_like(NOTE)), wide[0])
    if not no_header and not shape.foreign(head[top]):
        top = wide[0]  # the header only looked like a note, as `# x,y` does
    if not no_header and top and _names_all_but_index(head[top - 1], head[top], shape):
        return top - 1
    for at in wide:
        row, above = head[at], head[top].cells
        is_wider = row.cells.keys() > above.keys() and not shape.gaps(row) and at < top + MOST_HEADINGS
        if top < at < len(head) / 2 and (row.is_set_off or is_wider) and row.cells != above:
            top = at if shape.is_heading(row) else top
    # Details such as `Account, 12345` hold values, as no heading does. The last of them has the names.
    if NUMBERS.intersection(head[top].spellings.values()) and not _are_names(head[top]):
        top += len(list(takewhile(shape.is_heading, head[top + 1 : top + MOST_HEADINGS])))
    # A header that leaves a column unnamed, or names two alike, needs the names of groups above it.
    row = head[top]
    is_partial = shape.gaps(row) or len(set(row.cells.values())) < len(row.cells)
    return top - 1 if top and is_partial and not row.is_set_off and len(head[top - 1].cells) > 1 else top


def _names_all_but_index(row: FileRow, below: FileRow, shape: RowPattern) -> bool:
    """Whether a row is a header that leaves the first columns unnamed, as pandas and R do."""
    is_suffix = list(below.cells)[-len(row.cells) :] == list(row.cells) != list(below.cells)
    is_data_below = not shape.foreign(below) and (bool(shape.fitting(below)) or row.line == 1)
    # Below a title, years are the header.
    has_years = sum(bool(re.fullmatch(r"(19|20)\d\d", cell)) for cell in below.cells.values()) > 1
    return is_suffix and is_data_below and not (has_years or below.is_set_off or row.starts_like(NOTE))


def _is_data(row: FileRow, shape: RowPattern) -> bool:
    return len(shape.fitting(row) - (shape.typed if _are_names(row) else set())) > len(shape.foreign(row))


def _are_names(row: FileRow) -> bool:
    """Whether the row's numbers and dates may name columns: they are years, places, or a rising series."""
    values = [cell for at, cell in row.cells.items() if row.spellings[at] in NUMBERS | DATES]
    rises = all((len(a), a) < (len(b), b) for a, b in pairwise(values))
    steps = {int(b) - int(a) for a, b in pairwise(values) if (a + b).isdecimal()}
    is_series = rises and (len(values) > MANY_ROWS or (len(values) > 2 and len(steps) == 1))
    is_series |= rises and len(values) > 2 and NUMBERS.isdisjoint(row.spellings.values())
    return is_series or all(re.fullmatch(rf"(19|20)\d\d|{at}", one) for at, one in enumerate(values))


def headings(header: Sequence[FileRow], columns: Sequence[str]) -> dict[str, str]:
    """The headings of the first row that names each column in its own way, or else of two rows joined."""
    named = [at for at in columns if any(at in row.cells for row in header)]
    whole = [row for row in header if len(set(row.cells.values())) == len(named)]
    if whole or len(header) < 2:
        return [*whole, *header][0].cells if header else {}
    upper, lower, groups = header[0].cells, header[1].cells, [""]
    for at in named:
        groups.append(upper.get(at, groups[-1]))
    grouped = zip(named, groups[1:], strict=True)
    return {at: name if groups.count(name) == 1 else f"{name} {lower.get(at, '')}" for at, name in grouped}


def suspect_sql(cells: Cells, shape: RowPattern, above: Sequence[FileRow]) -> str:
    """A quick test that the table's rows fail, and that labelled totals, notes and repeated headings pass."""
    first = f"COALESCE({', '.join(cells.columns)})"
    starts = (cell for row in above for cell in row.cells.values())
    second = [f"regexp_matches({at}, '{TOTAL}')" for at in cells.columns[1:2] if at not in shape.typed]
    repeats = f"{first} IN ({', '.join(map(DIALECT.string, ['', *starts]))})"
    labelled = f"({first} NOT BETWEEN '0' AND ':' AND regexp_matches({first}, '{TOTAL}|{NOTE}'))"
    return " OR ".join([labelled, *second, repeats])


def _suspect_end_sql(shape: RowPattern) -> str:
    """A total lacks a label that all rows have, and a note lacks most cells."""
    unlabelled = [f"{at} IS NULL" for at in sorted(shape.always_full - shape.typed)]
    gaps = " + ".join(f"CAST({at} IS NULL AS INTEGER)" for at in sorted(shape.full)) or "0"
    return " OR ".join([*unlabelled, f"2 * ({gaps}) >= {max(len(shape.full), 1)}"])


def find_strays(
    engine: Engine, cells: Cells, shape: RowPattern, above: list[FileRow]
) -> Iterator[tuple[FileRow, str]]:
    """The rows below the header that are not the table's, with what each is. `above` are those before."""
    tail = f"line IN (SELECT line FROM {CELLS} ORDER BY line DESC LIMIT {TAIL_ROWS})"
    words = f"regexp_full_match(concat({', '.join(shape.typed) or 0}), '\\D+')"
    suspect = suspect_sql(cells, shape, above)
    rows = fetch_rows(engine, cells, f"({suspect} OR {words} OR is_set_off OR {tail})")
    totals = set(_totals(engine, shape, rows))
    last = takewhile(lambda row: row.line in totals or shape.is_footer(row), reversed(rows))
    ends = [
        row.line
        for row in last
        if row.is_set_off or row.line in totals or shape.is_note(row, NOTE) or shape.is_footnote(row)
    ]
    headings = {frozenset(row.cells.values()): row.cells for row in above}
    for at, row in enumerate(rows):
        if heading := headings.get(frozenset(row.cells.values())):
            if heading != row.cells and len(heading) > 1:
                raise SqlmineError(f"The columns change their order in {row}. Save the parts alike.")
            yield row, "a repeated heading"
        elif row.line in totals or shape.is_note(row) or row.line >= min(ends, default=math.inf):
            yield row, "a total" if row.line in totals else "a note"
        elif row.is_set_off and shape.is_heading(row) and len(row.cells) > 1:
            if rows[-1].line - row.line > min(TAIL_ROWS, row.line / 2):
                raise SqlmineError(f"Another table seems to start in {row}. Choose one with --range.")
            yield from ((other, "another table") for other in rows[at:])
            return


def _totals(engine: Engine, shape: RowPattern, suspects: Sequence[FileRow]) -> Iterator[int]:
    """The lines that sum up the rows since the top or an earlier total, those that follow, or all others."""
    unlabelled = [row for row in suspects[-1:] if shape.gaps(row) - shape.typed]
    rows = [row for row in suspects if row.starts_like(TOTAL, 2) or row in unlabelled]
    columns = [at for at in shape.typed if any(row.spellings.get(at) in NUMBERS for row in rows)]
    if not columns:
        return
    figures = [*(f"COALESCE({read_number(at, shape.decimal_mark or 'point')}, 0)" for at in columns), "1"]
    forms = ("{}", "sum({}) OVER (ORDER BY line)", "sum({}) OVER ()")
    found = engine.rows(
        f"SELECT {', '.join(form.format(one) for form in forms for one in figures)} FROM {CELLS}"
        f" QUALIFY line IN (SELECT unnest({[row.line for row in rows]})) ORDER BY line"
    )
    own, running, whole = np.array(found, float).reshape(len(rows), 3, -1).swapaxes(0, 1)
    following = np.concatenate([(running - own)[1:], whole[:1]]) - running
    totalled, starts = np.zeros(len(figures)), [np.zeros(len(figures))]
    for at, row in enumerate(rows):
        before = running[at] - own[at] - totalled
        spans = [*(before - one for one in starts[:1] + starts[-TAIL_ROWS:]), following[at]]
        # Max may be a name, so it counts only between the last total and the end.
        is_at_end = len(starts) > 1 and not spans[-2][-1] and not following[at:, -1].any()
        spans += [] if before[-1] else [whole[at] - own[at]]
        if (is_at_end and row.starts_like(STATISTIC, 2)) or any(
            _sums_up(shape, row, columns, own[at], span) for span in spans
        ):
            totalled, starts = totalled + own[at], [*starts, before]
            yield row.line


def _sums_up(shape: RowPattern, row: FileRow, columns: Sequence[str], figures: Floats, span: Floats) -> bool:
    """`span` has some rows' sums, and last their number. A label is not enough: it may name a customer."""
    compared = zip(columns, figures, span, strict=False)
    # In a row with more than a label and figures, a small count or a copy of one other row may be chance.
    least = 0 if len(row.cells.keys() - columns) < 2 else 10 if span[-1] > 1 else math.inf
    ratios = {at: own / total for at, own, total in compared if own and total and abs(own) >= least}
    is_labelled, are_many = row.starts_like(TOTAL, 2), span[-1] >= MANY_ROWS
    means = {at for at, ratio in ratios.items() if abs(ratio * span[-1] - 1) < 4 * ROUNDING}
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
    sums = {at for at, ratio in ratios.items() if abs(ratio - 1) < tolerance and not shape.recurs(row, at)}
    agree = 2 * len(sums | means) >= len(ratios) if are_many else sums == ratios.keys()
    return bool(sums) and agree and span[-1] >= (2 if is_labelled else 3)
