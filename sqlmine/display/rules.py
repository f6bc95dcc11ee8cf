"""Trees and rules in the terminal. The figures come first, so that a long condition cannot displace them."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from sqlmine.display.terminal import Block, count, percent, text
from sqlmine.results.predictors import Predictor
from sqlmine.results.rules import Rule, TreeNode

VALUES_SHOWN = 5
RULES_SHOWN = 50
STYLES = ("dim", "", "bold cyan", "", "", "")
LEFT_ALIGNED = 2
NO_FIGURES = ("",) * len(STYLES)

Line = tuple[Sequence[str], Text]


def tree_blocks(model: Predictor, root: TreeNode) -> Iterator[Block]:
    rules = iter(model.rules)

    def lines(node: TreeNode, guides: str) -> Iterator[Line]:
        for child in node.children:
            assert child.condition is not None
            last = child is node.children[-1]
            words = model.in_words([child.condition], VALUES_SHOWN)
            label = Text.assemble(text(guides + ("└ " if last else "├ "), "dim"), text(words))
            if child.children:
                yield NO_FIGURES, label
                yield from lines(child, guides + ("  " if last else "│ "))
            else:
                yield _figures(model, next(rules)), label

    return _aligned(
        model, list(lines(root, "")) or [(_figures(model, model.rules[0]), text(model.in_words(())))]
    )


def rule_blocks(model: Predictor) -> Iterator[Block]:
    *tested, default = model.rules
    lines = [
        (_figures(model, rule), text(model.in_words(rule.conditions, VALUES_SHOWN)))
        for rule in (*tested[:RULES_SHOWN], default)
    ]
    if unshown := len(tested[RULES_SHOWN:]):
        lines.insert(-1, (NO_FIGURES, text(f"and {unshown:,} more; --csv lists them all", "dim")))
    return _aligned(model, lines)


def _figures(model: Predictor, rule: Rule) -> Sequence[str]:
    """Rates and lifts are of the class predicted or, where the rules only rank risk, of the rarest."""
    outcome = rule.outcome
    label = model.rarest_class if model.shows_risk else outcome.prediction
    held_out = (
        f"{rule.held_out_lifts[label]:.2f}" if rule.held_out_lifts and model.shows_held_out_lifts else ""
    )
    predicted, rate = text(model.classes[outcome.prediction]).plain, percent(outcome.share(label))
    lift = f"{model.lift(outcome, label):.2f}"
    return str(rule.number), count(outcome.support), predicted, rate, lift, held_out


def _aligned(model: Predictor, lines: Sequence[Line]) -> Iterator[Block]:
    rate = text(f"rate of {model.classes[model.rarest_class]}").plain if model.shows_risk else "confidence"
    held_out = "held out" if any(cells[-1] for cells, _ in lines) else ""
    header = ("rule", "support", "predicts", rate, "lift", held_out)
    widths = [
        max(map(cell_len, column)) for column in zip(header, *(cells for cells, _ in lines), strict=True)
    ]

    def padded(cells: Sequence[str], styles: Sequence[str]) -> Iterator[Text]:
        for place, (cell, style, width) in enumerate(zip(cells, styles, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            yield Text("  " * bool(width) + (cell + gap if place == LEFT_ALIGNED else gap + cell), style)

    yield Text.assemble(*padded(header, ["dim"] * len(header)), ("  when", "dim"))
    for cells, label in lines:
        yield Text.assemble(*padded(cells, STYLES), "  ", label)
