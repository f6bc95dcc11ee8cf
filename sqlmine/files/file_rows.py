"""A file's rows, and how one of the table's rows differs from a heading or a note."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps
from sqlmine.files.cells import CELLS, Cells
from sqlmine.files.readings import DECIMAL_MARK
from sqlmine.files.spellings import DATES, NUMBERS, Spelling, spelling_name

MEAN = r"(?i:^(?:average|avg|mean|durchschnitt|trung bình):?$)"
STATISTIC = f"{MEAN}|(?i:^(?:median|max|min):?$)"
TOTAL_WORDS = r"\b(?:sub-?)?tot(?:als?|ale|aal)\b|^(?:sum|\w*summe|\w*gesamt|tổng|cộng|all)\b|^[合总總][計计]"
TOTAL = f"(?i:{TOTAL_WORDS})|{STATISTIC}"
COMMENT = r"^(?:[#*†]+ |//|```)"
NOTE = rf"{COMMENT}|^(?i:\*+\w|\(?\d\) |\[\w\] |(?:notes?|sources?)\b|\(?\d+ rows?\b|[^:]{{1,30}}:(?: |$))"
FOOTNOTE = r"^(?:\d{1,2}[.)]? |\(?[a-z]\) |[¹²³⁴-⁹] ?)(?:\S.*\.|(?:\S+ ){3,}\S+)$"
"""A mark and a sentence. Without the sentence it could be an address."""
# The shares below were chosen on the files of the tests.
FULL_SHARE = 0.8
RARE_SHARE = 0.1

MANY_ROWS = 5


@dataclass(frozen=True)
class FileRow:
    """One row of a file: its filled cells, and how each of them is spelt."""

    line: int
    is_set_off: bool
    """Whether the row above it is empty."""
    cells: dict[str, str]
    """The cells that are filled, by column."""
    spellings: dict[str, Spelling]

    def starts_like(self, pattern: str, cells: int = 1) -> bool:
        """Whether the pattern is found in any of this many of the first filled cells."""
        return any(re.search(pattern, cell) for cell in list(self.cells.values())[:cells])

    def form(self, column: str) -> str:
        """The cell, with the digits in a word made alike, so that S1 is like S2."""
        cell = self.cells[column]
        return re.sub(r"\d+", "0", cell) if self.spellings[column] is Spelling.WORDS else cell

    def __str__(self) -> str:
        return f"line {self.line} ({', '.join(self.cells.values())[:40]})"


def fetch_rows(engine: Reader, cells: Cells, which: str) -> list[FileRow]:
    """Fetch the rows of CELLS that pass the SQL test `which`, in order, and without empty ones."""
    columns = ", ".join(cells.columns)
    steps = Steps()
    rows = steps.add(
        "file_rows",
        f"SELECT line, is_set_off, [{columns}] AS cells",
        f"FROM {CELLS}",
        f"WHERE concat({columns}) <> '' AND {which}",
    )
    spelling_names = f"list_transform(cells, lambda cell: {spelling_name('cell')})"
    query = steps.query(f"SELECT *, {spelling_names}", f"FROM {rows}", "ORDER BY line")
    fetched = []
    for line, is_set_off, texts, names in engine.rows(query):
        filled = {column: text for column, text in zip(cells.columns, texts, strict=True) if text}
        spellings = {
            column: Spelling[name]
            for column, name in zip(cells.columns, names, strict=True)
            if column in filled
        }
        fetched.append(FileRow(line, is_set_off, filled, spellings))
    return fetched


class RowPattern:
    """What a row of the table looks like, learned from the first rows, of which most are the table's."""

    def __init__(self, head: Sequence[FileRow]) -> None:
        self.width = max(len(row.cells) for row in head)
        usual = [row for row in head if 2 * len(row.cells) > self.width and not row.starts_like(TOTAL, 2)]
        rows = [row for row in usual if row.cells != usual[0].cells]
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        """By column, how many rows have each form of cell."""
        for row in rows:
            for column in row.cells:
                self.counts[column][row.form(column)] += 1
        least_filled = max(FULL_SHARE * len(rows), 1)
        self.full = {column for column, forms in self.counts.items() if forms.total() >= least_filled}
        """The columns that most rows fill."""
        self.always_full = {column for column in self.full if self.counts[column].total() == len(rows)}
        self._most_words = {
            column: max(len(form.split()) for form in forms) for column, forms in self.counts.items()
        }

        words: Counter[str] = Counter()
        non_words: Counter[str] = Counter()
        for row in _below_headings(rows):
            for column, spelling in row.spellings.items():
                if spelling is Spelling.WORDS:
                    words[column] += 1
                else:
                    non_words[column] += 1
        self.typed = {column for column in self.counts if non_words[column] > words[column]}
        """The columns of numbers, dates or times."""
        self.mixed = {
            column for column in self.typed if words[column] > max(RARE_SHARE * non_words[column], 2)
        }
        """The typed columns in which words are not rare."""
        self.decimal_mark = DECIMAL_MARK.shown(
            [row.spellings[column]] for row in head for column in self.typed & {*row.cells}
        )

        # A column of one word, as of a ticked box, may have that value for its name too.
        varied = {column for column, forms in self.counts.items() if len(forms) > 1 or "0" in min(forms)}
        self.texts = varied - self.typed
        self.categories = {
            column for column in self.texts if _unique_share(self.counts[column]) <= RARE_SHARE
        }
        """The columns of text in which nearly every cell recurs."""

    def recurs(self, row: FileRow, column: str) -> bool:
        """Whether several of the first rows have a cell of this form in the column."""
        return self.counts[column][row.form(column)] > 1

    def fitting(self, row: FileRow) -> set[str]:
        """The columns in which the row's cell is like the others."""
        values = {
            column
            for column, spelling in row.spellings.items()
            if spelling not in (Spelling.WORDS, Spelling.MISSING)
        }
        words = {column for column in (row.cells.keys() & self.texts) - values if self.recurs(row, column)}
        return (values & self.typed) | words

    def foreign(self, row: FileRow) -> set[str]:
        """The columns in which the row has a word that stands out among numbers, or among categories."""
        judged = (
            column for column in self.typed | self.categories if row.spellings.get(column) is Spelling.WORDS
        )
        return {column for column in judged if not self.recurs(row, column)}

    def gaps(self, row: FileRow) -> set[str]:
        """The columns that most rows fill, but this one leaves empty."""
        return self.full - row.cells.keys()

    def is_heading(self, row: FileRow) -> bool:
        """Whether a row has names or units, is a rule, or numbers the columns.

        One word alone is not enough, since it may be a value.
        """
        foreign = self.foreign(row)
        text = " ".join(row.cells.values())
        if not text.strip("-–—=+ ") or text.startswith(("(1) (2) (3)", "(A) (1) (2)", "A B 1 2 3")):
            return True
        stands_out = foreign & self.typed or (foreign and len(row.cells) > 1)
        return bool(stands_out) and len(foreign | self.gaps(row)) > 1 and not self.fitting(row)

    def is_note(self, row: FileRow, pattern: str = COMMENT) -> bool:
        """Whether a row is mostly empty, and starts with the pattern or with words where numbers belong."""
        if not self.gaps(row) or 2 * len(row.cells) > self.width + 1:
            return False
        first_column = next(iter(row.cells))
        words_among_numbers = self.foreign(row) & (self.typed - self.mixed)
        is_misplaced = first_column in words_among_numbers and not self.fitting(row)
        # In lower case it is more likely a value, such as `very high`.
        return (is_misplaced and not row.starts_like("^[a-z]")) or row.starts_like(pattern)

    def is_footnote(self, row: FileRow) -> bool:
        """Whether a row right below the table is a note: a numbered sentence, or longer than any value."""
        if not self.is_note(row, "") or self.fitting(row):
            return False
        (column, cell), *others = row.cells.items()
        is_long = not others and len(cell.split()) > max(3, 2 * self._most_words.get(column, 0))
        return is_long or bool(re.search(FOOTNOTE, " ".join(row.cells.values())))

    def is_footer(self, row: FileRow) -> bool:
        """Whether a row that stands apart below the table is a note: it has prose, or nothing that fits."""
        has_prose = any(
            len(cell.split()) > 2 for column, cell in row.cells.items() if not self.recurs(row, column)
        )
        return self.is_note(row, "" if has_prose or not self.fitting(row) else NOTE)


def _unique_share(forms: Counter[str]) -> float:
    """The share of a column's cells whose form occurs only once."""
    return list(forms.values()).count(1) / forms.total()


def _below_headings(rows: Sequence[FileRow]) -> Sequence[FileRow]:
    """Leave out the top rows of only words, which may outnumber the few with numbers or dates below."""
    worded = list(takewhile(lambda row: set(row.spellings.values()) == {Spelling.WORDS}, rows))
    rest = rows[len(worded) :]
    if not len(rest) <= len(worded) <= 3:
        return rows
    # Cells such as `<0.5` are values.
    named = {column for row in worded for column, cell in row.cells.items() if re.search(r"[^\W\d]", cell)}
    value_counts = [sum(row.spellings.get(column) in NUMBERS | DATES for column in named) for row in rest]
    return rest if min(value_counts, default=0) > 1 else rows
