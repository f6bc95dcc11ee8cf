"""A tree or a rule set in detail: each branch or rule, and then its figures."""

from collections.abc import Sequence

from sqlmine.display.classes import class_name, rated_class
from sqlmine.display.document import NO_FIGURE, Listing, Part, Row, Section, aside, count, counted, percent
from sqlmine.display.outline import Branch, outline
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.rules import Outcome, Rule

RULES_SHOWN = 30
ORDER_EXPLAINED = (
    "The first rule that matches a row decides, so each counts only the rows that earlier rules left."
)


def tree_section(model: Tree, *, full: bool) -> Section:
    root, rows = outline(model.tree), []
    guides = {root: ("", "")}
    for branch in root.lines(full=full):
        first, other = guides[branch]
        for child in branch.children:
            is_last = child is branch.children[-1]
            guides[child] = other + ("└ " if is_last else "├ "), other + ("  " if is_last else "│ ")
        is_open = bool(branch.children) and (full or branch.is_unfolded)
        rows.append(Row(_branch_cells(model, branch, is_open=is_open), guides=(first, other)))
    parts: list[Part] = [_listing(model, rows), aside(figures_explained(model))]
    if len(rows) < len(list(root.lines(full=True))):
        parts.append(aside("A line with several rules is folded: --full shows all."))
    return Section("tree", f"The tree ({model.algorithm}, {counted(model.leaves, 'leaf', 'leaves')})", parts)


def branch_words(model: Predictor, branch: Branch) -> str:
    return model.in_words([branch.condition], brief=True) if branch.condition else "all rows"


def _branch_cells(model: Tree, branch: Branch, *, is_open: bool) -> list[str]:
    words, first, last = branch_words(model, branch), branch.rules[0], branch.rules[-1]
    if not branch.children:
        return _cells(model, words, branch.outcome, model.rules[first - 1], str(first))
    return _cells(model, words, branch.outcome, None, "" if is_open else f"{first}-{last}")


def rule_section(model: Predictor, *, full: bool) -> Section:
    def row(rule: Rule) -> Row:
        return Row(
            _cells(
                model, model.in_words(rule.conditions, brief=not full), rule.outcome, rule, str(rule.number)
            )
        )

    *tested, default = model.rules
    shown = tested if full else tested[:RULES_SHOWN]
    parts: list[Part] = [
        _listing(model, [*map(row, shown), row(default)]),
        aside(f"{ORDER_EXPLAINED} {figures_explained(model)}"),
    ]
    if len(shown) < len(tested):
        parts.append(aside(f"Rules {len(shown) + 1:,} to {len(tested):,} are left out: --full shows all."))
    return Section("rules", f"The rules ({model.algorithm}, {counted(model.leaves, 'rule')})", parts)


def figures_explained(model: Predictor) -> str:
    held_out = " Held out is the lift to expect on unseen rows." if model.shows_held_out_lifts else ""
    if held_out and not all(rule.held_out_lifts for rule in model.rules):
        held_out += f" A {NO_FIGURE} marks a rule with too few rows to tell."
    return (
        f"Rate is the share of {rated_class(model)} in those rows. Lift is the rate over the average."
        + held_out
    )


def held_out_lift(model: Predictor, rule: Rule) -> str:
    return f"{rule.held_out_lifts[model.class_shown(rule.outcome)]:.2f}" if rule.held_out_lifts else NO_FIGURE


def _cells(model: Predictor, words: str, outcome: Outcome, rule: Rule | None, number: str) -> list[str]:
    label = model.class_shown(outcome)
    figures = [count(outcome.support), percent(outcome.share(label)), f"{model.lift(outcome, label):.2f}"]
    if model.shows_held_out_lifts:
        figures.append(held_out_lift(model, rule) if rule else "")
    predicted = class_name(model, model.classes[outcome.prediction]) if rule or model.positive is None else ""
    return [words, *figures, predicted, number]


def _listing(model: Predictor, rows: Sequence[Row]) -> Listing:
    header = ["When", "Rows", "Rate", "Lift", *["Held out"] * model.shows_held_out_lifts, "Predicts", "Rule"]
    return Listing(header, rows, [*range(1, len(header) - 2), len(header) - 1])
