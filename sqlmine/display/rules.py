"""A tree or a rule set in detail: each branch or rule, and then its figures."""

from collections.abc import Sequence

from sqlmine.display.document import Listing, ListingRow, Section, SectionPart, aside, counted
from sqlmine.display.figures import Figures
from sqlmine.display.outline import OutlineBranch, outline
from sqlmine.model.predictors import Predictor, Tree
from sqlmine.model.rules import Outcome, Rule

RULES_SHOWN = 30
ORDER_EXPLAINED = (
    "The first rule that matches a row decides, so each counts only the rows that earlier rules left."
)


def tree_section(model: Tree, *, full: bool) -> Section:
    """The tree, a branch to a line. Without `full`, a large one is folded."""
    root = outline(model.tree)
    figures = Figures.for_(model)
    rows = []
    guides = {root: ("", "")}
    for branch in root.lines(full=full):
        first, other = guides[branch]
        for child in branch.children:
            if child is branch.children[-1]:
                guides[child] = other + "└ ", other + "  "
            else:
                guides[child] = other + "├ ", other + "│ "
        is_open = bool(branch.children) and (full or branch.is_unfolded)
        rows.append(ListingRow(_branch_cells(figures, branch, is_open=is_open), guides=(first, other)))
    parts: list[SectionPart] = [aside(figures.explained), _listing(figures, rows)]
    if len(rows) < len(list(root.lines(full=True))):
        parts.append(aside("A line with several rules is folded: --full shows all."))
    return Section("tree", f"The tree ({model.algorithm}, {counted(model.leaves, 'leaf', 'leaves')})", parts)


def branch_words(model: Predictor, branch: OutlineBranch) -> str:
    """The test that leads to a branch, as a brief phrase."""
    return model.in_words([branch.condition], brief=True) if branch.condition else "all rows"


def _branch_cells(figures: Figures, branch: OutlineBranch, *, is_open: bool) -> list[str]:
    model = figures.model
    words = branch_words(model, branch)
    first, last = branch.rules[0], branch.rules[-1]
    if not branch.children:
        return _cells(figures, words, branch.outcome, model.rules[first - 1], str(first))
    return _cells(figures, words, branch.outcome, None, "" if is_open else f"{first}-{last}")


def rule_section(model: Predictor, *, full: bool) -> Section:
    """The rules in their order. Without `full`, only the first ones and the default."""
    figures = Figures.for_(model)

    def row(rule: Rule) -> ListingRow:
        words = model.in_words(rule.conditions, brief=not full)
        return ListingRow(_cells(figures, words, rule.outcome, rule, str(rule.number)))

    *tested, default = model.rules
    shown = tested if full else tested[:RULES_SHOWN]
    parts: list[SectionPart] = [
        aside(f"{ORDER_EXPLAINED} {figures.explained}"),
        _listing(figures, [*map(row, shown), row(default)]),
    ]
    if len(shown) < len(tested):
        parts.append(aside(f"Rules {len(shown) + 1:,} to {len(tested):,} are left out: --full shows all."))
    return Section("rules", f"The rules ({model.algorithm}, {counted(model.leaves, 'rule')})", parts)


def _cells(figures: Figures, words: str, outcome: Outcome, rule: Rule | None, number: str) -> list[str]:
    numbers = (figure.text for figure in figures.of(outcome, rule))
    return [words, *numbers, figures.prediction(outcome, is_leaf=rule is not None), number]


def _listing(figures: Figures, rows: Sequence[ListingRow]) -> Listing:
    header = ["When", *figures.names, "Predicts", "Rule"]
    worded_places = () if figures.model.is_amount else [len(header) - 2]
    return Listing(header, rows, [place for place in range(1, len(header)) if place not in worded_places])
