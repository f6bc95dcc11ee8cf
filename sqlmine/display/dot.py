"""A tree or a rule set in Graphviz's DOT language."""

import textwrap
from collections.abc import Iterator

from sqlmine.base.errors import SqlmineError
from sqlmine.base.text import printable
from sqlmine.display.document import counted
from sqlmine.display.figures import Figures
from sqlmine.model.models import Model
from sqlmine.model.predictors import Predictor, RuleSet, Tree
from sqlmine.model.rules import Outcome, TreeNode, visits

LINE_WIDTH = 40
MOST_LINES = 12
"""The most for one phrase. Graphviz refuses a string of over 16 KB, and nobody would read it."""
TINTS = ("#cfe3f5", "#fbdcc0", "#cdebdd", "#f3d5e5", "#f8efb8", "#ddd6f3", "#cdeef2", "#e6dacd")


def graph(model: Model) -> str:
    """Draw a tree, or a rule set as a chain of tests."""
    if not isinstance(model, Tree | RuleSet):
        raise SqlmineError(
            f"--format dot draws trees and rule sets, and this result ({model.kind}) is neither. "
            "Use --format html."
        )
    title = _label(model.subject, Figures.for_(model).explained)
    statements = [
        f"graph [label={title}, labelloc=t, fontname=Helvetica]",
        'node [shape=box, style="rounded,filled", fillcolor=white, color=gray60, fontname=Helvetica]',
        "edge [color=gray50, fontname=Helvetica, fontsize=12]",
        *(_tree(model, model.tree) if isinstance(model, Tree) else _rule_chain(model)),
    ]
    return "\n".join(["digraph model {", *(f"  {statement};" for statement in statements), "}"])


def _tree(model: Predictor, root: TreeNode) -> Iterator[str]:
    yield "rankdir=LR"  # leaves stack in a column, which stays legible however many they are
    for visit in visits(root):
        node = visit.node
        name = f"node{visit.number}"
        if visit.rule:
            yield f"{name} {_answer(model, visit.rule, node.outcome)}"
        else:
            tested = node.children[0].condition
            assert tested is not None
            yield f"{name} [label={_label(tested.column, counted(node.outcome.support, 'row'))}]"
        if node.condition:
            words = model.in_words([node.condition], brief=True)
            yield f"node{visit.parent} -> {name} [label={_label(words)}]"


def _rule_chain(model: Predictor) -> Iterator[str]:
    """A chain in which each test leads to its rule's answer or the next test: the first match decides."""
    *tested, default = model.rules
    for rule in model.rules:
        yield f"rule{rule.number} {_answer(model, rule.number, rule.outcome)}"
    for rule in tested:
        test = f"test{rule.number}"
        otherwise = f"rule{default.number}" if rule is tested[-1] else f"test{rule.number + 1}"
        yield f"{test} [label={_label(model.in_words(rule.conditions, brief=True))}, group=tests]"
        yield f"{{ rank=same; {test} -> rule{rule.number} [label=yes] }}"
        yield f'{test} -> {otherwise} [label=" no"]'


def _answer(model: Predictor, rule: int, outcome: Outcome) -> str:
    figures = Figures.for_(model)
    _, *others = figures.of(outcome, model.rules[rule - 1])
    label = _label(
        f"rule {rule}: {figures.prediction(outcome, is_leaf=True)}",
        counted(outcome.support, "row"),
        ", ".join(f"{figure.name.lower()} {figure.text}" for figure in others),
    )
    return f'[label={label}, fillcolor="{TINTS[outcome.prediction % len(TINTS)]}"]'


def _label(*phrases: str) -> str:
    """A quoted string in which nothing is an escape or an entity but the breaks between lines."""
    lines = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for phrase in phrases
        for line in textwrap.wrap(printable(phrase), LINE_WIDTH, max_lines=MOST_LINES, placeholder=" …")
    )
    return '"' + "\\n".join(lines) + '"'
