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

from sqlmine.base.text import printable
from sqlmine.display.document import Code, Listing, ListingRow, Paragraph, Section, Tone

DEFAULT_WIDTH = 100
"""The width for a file or a pipe, unless COLUMNS is set."""
INDENT = 2
LEAST_ROOM = 16
"""The width that is always left for the words of a branch."""
STYLES = {Tone.PLAIN: "", Tone.MUTED: "dim", Tone.GOOD: "green", Tone.CAUTION: "yellow", Tone.BAD: "red"}


def print_sections(sections: Iterable[Section]) -> None:
    """Print the sections, in colour if the output is a terminal."""
    console = Console(highlight=False)
    if console.is_terminal:
        _print(console, sections)
    else:
        print(plain_text(sections))


def plain_text(sections: Iterable[Section]) -> str:
    """The sections as text without colour, fitted to the terminal's width."""
    written = io.StringIO()
    width = shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns
    _print(Console(file=written, width=width, color_system=None, force_jupyter=False), sections)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines()).strip("\n")


def _print(console: Console, sections: Iterable[Section]) -> None:
    for section_place, section in enumerate(sections):
        if section_place:
            console.print()
        if section.title:
            console.print(_text(section.title, "bold"))
        # The first section is the answer, which has the whole width.
        indent = INDENT if section_place and section.title else 0
        for part_place, part in enumerate(section.parts):
            if isinstance(part, Code):
                for line in part.text.split("\n"):
                    console.print(_text(" " * indent + line), soft_wrap=True)
                continue
            if part_place and isinstance(part, Listing) and not indent:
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
    """The first cell of a row, with its note and a tree's guides.

    Its further lines are indented, so that each row's start can be seen, and keep the guides.
    """

    row: ListingRow

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        words = _text(self.row.guides[0] + self.row.cells[0])
        note = _text(" " * INDENT + (self.row.note or ""))
        return Measurement(1, max(words.cell_len, note.cell_len))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        first, other = self.row.guides
        words = _text(self.row.cells[0])
        is_wrapped = len(first) + words.cell_len > options.max_width
        if is_wrapped:
            # The deepest branches lose their outer guides, not their words.
            guide_width = max(options.max_width - LEAST_ROOM, 1)
            first, other = first[-guide_width:], other[-guide_width:]
        other += " " * INDENT
        room = max(options.max_width - len(other), 1)
        lines = list(words.wrap(console, room)) if is_wrapped else [words]
        if self.row.note:
            lines += _text(self.row.note, "dim").wrap(console, room)
        for place, line in enumerate(lines):
            line.rstrip()
            yield Text.assemble((other if place else first, "dim"), line)
