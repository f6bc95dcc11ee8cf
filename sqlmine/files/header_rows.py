"""Which of a file's first rows are the header, and the headings that they give the columns."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import ConnectOptions
from sqlmine.files.file_rows import MANY_ROWS, NOTE, FileRow, RowPattern
from sqlmine.files.spellings import DATES, NUMBERS

MOST_HEADINGS = 10


def find_header(
    head: Sequence[FileRow], shape: RowPattern, options: ConnectOptions
) -> tuple[list[FileRow], int]:
    """The rows of the header, and the line from which the table's own rows follow."""
    top = 0 if options.header_row or options.range else _top(head, shape, options.no_header)
    if options.no_header:
        return [], head[top].line
    if not options.places_table and _is_data(head[top], shape):
        raise SqlmineError(
            Message(
                "The header should be {header}, but that looks like the rows below it."
                " Add {option.no_header} if there is none, or name its line with {option.header_row}.",
                header=head[top],
            )
        )
    further = [] if options.range else takewhile(shape.is_heading, head[top + 1 : top + MOST_HEADINGS])
    header = [head[top], *further]
    return header, header[-1].line + 1


def _top(head: Sequence[FileRow], shape: RowPattern, no_header: bool) -> int:
    """The place of the first row that fills most columns, unless it belongs to something above the table."""
    wide = [place for place, row in enumerate(head) if 2 * len(row.cells) > shape.width]
    top = next((place for place in wide if not head[place].starts_like(NOTE)), wide[0])
    if not no_header and not shape.foreign(head[top]):
        top = wide[0]  # the header only looked like a note, as `# x,y` does
    if not no_header and top and _names_all_but_index(head[top - 1], head[top], shape):
        return top - 1
    for place in wide:
        row = head[place]
        top_cells = head[top].cells
        is_wider = row.cells.keys() > top_cells.keys() and not shape.gaps(row) and place < top + MOST_HEADINGS
        may_start_table = top < place < len(head) / 2 and (row.is_set_off or is_wider)
        if may_start_table and row.cells != top_cells and shape.is_heading(row):
            top = place
    # Details such as `Account, 12345` hold values, as no heading does. The last of them has the names.
    if NUMBERS.intersection(head[top].spellings.values()) and not _are_names(head[top]):
        top += len(list(takewhile(shape.is_heading, head[top + 1 : top + MOST_HEADINGS])))
    # A header that leaves a column unnamed, or names two alike, needs the names of groups above it.
    row = head[top]
    is_partial = shape.gaps(row) or len(set(row.cells.values())) < len(row.cells)
    has_groups_above = top > 0 and not row.is_set_off and len(head[top - 1].cells) > 1
    return top - 1 if is_partial and has_groups_above else top


def _names_all_but_index(row: FileRow, below: FileRow, shape: RowPattern) -> bool:
    """Whether a row is a header that leaves the first columns unnamed, as pandas and R do."""
    is_suffix = list(below.cells)[-len(row.cells) :] == list(row.cells) != list(below.cells)
    is_data_below = not shape.foreign(below) and (bool(shape.fitting(below)) or row.line == 1)
    # Below a title, years are the header.
    has_years = sum(bool(re.fullmatch(r"(19|20)\d\d", cell)) for cell in below.cells.values()) > 1
    return is_suffix and is_data_below and not (has_years or below.is_set_off or row.starts_like(NOTE))


def _is_data(row: FileRow, shape: RowPattern) -> bool:
    """Whether more of a row's cells fit their columns than stand out."""
    fitting = shape.fitting(row)
    if _are_names(row):
        fitting -= shape.typed
    return len(fitting) > len(shape.foreign(row))


def _are_names(row: FileRow) -> bool:
    """Whether the row's numbers and dates may name columns: they are years, places, or a rising series."""
    values = [cell for column, cell in row.cells.items() if row.spellings[column] in NUMBERS | DATES]
    rises = all((len(left), left) < (len(right), right) for left, right in pairwise(values))
    steps = {int(right) - int(left) for left, right in pairwise(values) if (left + right).isdecimal()}
    is_series = rises and (len(values) > MANY_ROWS or (len(values) > 2 and len(steps) == 1))
    is_series |= rises and len(values) > 2 and NUMBERS.isdisjoint(row.spellings.values())
    return is_series or all(re.fullmatch(rf"(19|20)\d\d|{place}", cell) for place, cell in enumerate(values))


def headings(header: Sequence[FileRow], columns: Sequence[str]) -> dict[str, str]:
    """The headings of the first row that names each column in its own way, or else of two rows joined."""
    named = [column for column in columns if any(column in row.cells for row in header)]
    whole = [row for row in header if len(set(row.cells.values())) == len(named)]
    if whole:
        return whole[0].cells
    if len(header) < 2:
        return header[0].cells if header else {}
    upper, lower = header[0].cells, header[1].cells
    # The name of a group stands only above its first column.
    groups = []
    group = ""
    for column in named:
        group = upper.get(column, group)
        groups.append(group)
    names = {}
    for column, group in zip(named, groups, strict=True):
        is_enough = group != "" and groups.count(group) == 1
        names[column] = group if is_enough else f"{group} {lower.get(column, '')}"
    return names
