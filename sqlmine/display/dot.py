"""Graphviz's DOT language."""

import textwrap
from collections.abc import Iterable, Sequence

from sqlmine.base.text import printable

LINE_WIDTH = 40
MOST_LINES = 12
"""The most for one phrase. Graphviz refuses a string of over 16 KB, and nobody would read it."""
TINTS = ("#cfe3f5", "#fbdcc0", "#cdebdd", "#f3d5e5", "#f8efb8", "#ddd6f3", "#cdeef2", "#e6dacd")


def graph(title: Sequence[str], statements: Iterable[str]) -> str:
    """A whole graph, from the phrases of its title and its nodes and edges."""
    styles = [
        f"graph [label={label(*title)}, labelloc=t, fontname=Helvetica]",
        'node [shape=box, style="rounded,filled", fillcolor=white, color=gray60, fontname=Helvetica]',
        "edge [color=gray50, fontname=Helvetica, fontsize=12]",
    ]
    return "\n".join(["digraph model {", *(f"  {statement};" for statement in (*styles, *statements)), "}"])


def tint(number: int) -> str:
    """A light colour. The first few numbers each have their own."""
    return TINTS[number % len(TINTS)]


def label(*phrases: str) -> str:
    """A quoted string in which nothing is an escape or an entity but the breaks between lines."""
    lines = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for phrase in phrases
        for line in textwrap.wrap(printable(phrase), LINE_WIDTH, max_lines=MOST_LINES, placeholder=" …")
    )
    return '"' + "\\n".join(lines) + '"'
