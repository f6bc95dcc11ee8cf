"""The pieces that terminal output is made of. Users' text enters only through `text`, never as markup."""

import io
from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sqlmine.text import printable

PLAIN_WIDTH = 120

Block = RenderableType
Cell = str | Text


def text(content: object, style: str = "") -> Text:
    return Text(printable(str(content)), style)


def heading(content: str) -> Text:
    return Text("\n") + text(content, "bold")


def grid(header: Sequence[str], rows: Iterable[Sequence[Cell]], numbers: Iterable[int] = ()) -> Block:
    """An indented table without lines. The columns at the places `numbers` align right."""
    table = Table(box=None, pad_edge=False, show_header=any(header), header_style="dim")
    right = set(numbers)
    for place, title in enumerate(header):
        table.add_column(text(title), justify="right" if place in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return Padding(table, (0, 0, 0, 2), expand=False)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def count(number: float | None) -> str:
    return "" if number is None else f"{number:,.0f}"


def counted(number: float, one: str, many: str = "") -> str:
    return f"{count(number)} {one if number == 1 else many or one + 's'}"


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console(highlight=False)
    if console.is_terminal:
        _print(console, blocks)
    else:
        print(plain_text(blocks))


def plain_text(blocks: Iterable[Block]) -> str:
    written = io.StringIO()
    _print(Console(file=written, width=PLAIN_WIDTH, color_system=None, force_jupyter=False), blocks)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines()).strip("\n")


def _print(console: Console, blocks: Iterable[Block]) -> None:
    for block in blocks:
        # A line of text is left to the terminal to wrap, so that a command in it can be copied whole.
        console.print(block, soft_wrap=isinstance(block, Text))
