"""Trees and rules in the terminal. The figures come first, so that a long condition cannot displace them."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from sqlmine.display.terminal import Block, count, percent, text
from sqlmine.model.result import Model
from sqlmine.model.rules import Node, Outcome

VALUES_SHOWN = 5
RULES_SHOWN = 50
HEADER = ("rule", "support", "confidence", "predicts")
STYLES = ("dim", "", "", "bold cyan")

Line = tuple[Sequence[str], Text]


def tree_blocks(model: Model, root: Node) -> Iterator[Block]:
    numbers = iter(range(1, len(model.rules) + 1))

    def lines(node: Node, guides: str) -> Iterator[Line]:
        for child in node.children:
            assert child.condition is not None
            last = child is node.children[-1]
            words = model.in_words([child.condition], VALUES_SHOWN)
            label = Text.assemble(text(guides + ("└ " if last else "├ "), "dim"), text(words))
            if child.children:
                yield ("", "", "", ""), label
                yield from lines(child, guides + ("  " if last else "│ "))
            else:
                yield _figures(model, next(numbers), child.outcome), label

    return _aligned(list(lines(root, "")) or [(_figures(model, 1, root.outcome), text(model.in_words(())))])


def rule_blocks(model: Model) -> Iterator[Block]:
    *tested, default = model.rules
    lines = [
        (_figures(model, rule.number, rule.outcome), text(model.in_words(rule.conditions, VALUES_SHOWN)))
        for rule in (*tested[:RULES_SHOWN], default)
    ]
    if unshown := len(tested[RULES_SHOWN:]):
        lines.insert(-1, (("", "", "", ""), text(f"and {unshown:,} more; --csv lists them all", "dim")))
    return _aligned(lines)


def _figures(model: Model, number: int, outcome: Outcome) -> Sequence[str]:
    label = text(model.classes[outcome.prediction]).plain
    return str(number), count(outcome.support), percent(outcome.confidence), label


def _aligned(lines: Sequence[Line]) -> Iterator[Block]:
    widths = [
        max(map(cell_len, column)) for column in zip(HEADER, *(cells for cells, _ in lines), strict=True)
    ]

    def padded(cells: Sequence[str], styles: Sequence[str]) -> Iterator[Text]:
        for place, (cell, style, width) in enumerate(zip(cells, styles, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            yield Text("  " + (cell + gap if place == len(cells) - 1 else gap + cell), style)

    yield Text.assemble(*padded(HEADER, ["dim"] * len(HEADER)), ("  when", "dim"))
    for cells, label in lines:
        yield Text.assemble(*padded(cells, STYLES), "  ", label)
