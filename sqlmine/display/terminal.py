"""Sections in the terminal, fitted to its width. Users' text enters only through `_text`, never as markup."""

import io
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType
from rich.measure import Measurement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sqlmine.display.document import Code, Listing, ListingRow, Paragraph, Section, Tone
from sqlmine.text import printable

DEFAULT_WIDTH = 100
"""For a file or a pipe, unless COLUMNS is set."""
INDENT = 2
LEAST_ROOM = 16
"""For the words of a branch."""
STYLES = {Tone.PLAIN: "", Tone.MUTED: "dim", Tone.GOOD: "green", Tone.CAUTION: "yellow", Tone.BAD: "red"}


def print_sections(sections: Iterable[Section]) -> None:
    console = Console(highlight=False)
    if console.is_terminal:
        _print(console, sections)
    else:
        print(plain_text(sections))


def plain_text(sections: Iterable[Section]) -> str:
    written, width = io.StringIO(), shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns
    _print(Console(file=written, width=width, color_system=None, force_jupyter=False), sections)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines()).strip("\n")


def _print(console: Console, sections: Iterable[Section]) -> None:
    for place, section in enumerate(sections):
        if place:
            console.print()
        if section.title:
            console.print(_text(section.title, "bold"))
        # The first section is the answer, which has the whole width.
        indent = INDENT if place and section.title else 0
        for at, part in enumerate(section.parts):
            if isinstance(part, Code):
                for line in part.text.split("\n"):
                    console.print(_text(" " * indent + line), soft_wrap=True)
                continue
            if at and isinstance(part, Listing) and not indent:
                console.print()
            shown = _text(part.text, STYLES[part.tone]) if isinstance(part, Paragraph) else _table(part)
            console.print(Padding(shown, (0, 0, 0, indent), expand=False))


def _text(content: str, style: str = "") -> Text:
    return Text(printable(content), style, overflow="fold")


def _table(listing: Listing) -> Table:
    table = Table(box=None, pad_edge=False, show_header=any(listing.header), header_style="dim")
    for place, title in enumerate(listing.header):
        # Where the width is short, the words wrap and the figures do not.
        is_figure = place in listing.figures
        table.add_column(
            _text(title), justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold"
        )
    for row in listing.rows:
        table.add_row(_FirstCell(row), *map(_text, row.cells[1:]), style="dim" if row.is_muted else "")
    return table


@dataclass(frozen=True)
class _FirstCell:
    """Its further lines are indented, so that each row's start can be seen, and keep a tree's guides."""

    row: ListingRow

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        words, note = (
            _text(self.row.guides[0] + self.row.cells[0]),
            _text(" " * INDENT + (self.row.note or "")),
        )
        return Measurement(1, max(words.cell_len, note.cell_len))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        (first, other), lines = self.row.guides, [_text(self.row.cells[0])]
        is_wrapped = len(first) + lines[0].cell_len > options.max_width
        if is_wrapped:
            # The deepest branches lose their outer guides, not their words.
            first, other = (one[-max(options.max_width - LEAST_ROOM, 1) :] for one in (first, other))
        other += " " * INDENT
        room = max(options.max_width - len(other), 1)
        lines = list(lines[0].wrap(console, room)) if is_wrapped else lines
        lines += _text(self.row.note, "dim").wrap(console, room) if self.row.note else []
        for place, line in enumerate(lines):
            line.rstrip()
            yield Text.assemble((other if place else first, "dim"), line)
