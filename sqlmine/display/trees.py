"""A tree in detail: each branch, and then its figures."""

from collections.abc import Iterator
from functools import cached_property

from sqlmine.base.messages import flag
from sqlmine.base.options import OF_TREES
from sqlmine.display import dot
from sqlmine.display.document import ListingRow, Section, SectionPart, aside, counted
from sqlmine.display.outline import OutlineBranch, outline
from sqlmine.display.partitions import PartitionView
from sqlmine.display.suggestions import Suggestion, given_options, source_argument
from sqlmine.display.targets.view import Figure
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import visits
from sqlmine.model.structure import Tree
from sqlmine.objectives.outcomes import Outcome
from sqlmine.wording.conditions import Phrase


class TreeView(PartitionView[Tree]):
    """Shows a tree, a branch to a line. Unless it is shown in full, a large one is folded."""

    title = "Decision tree"
    templates = ("gains.html", "tree.html", "rules.html")
    is_ordered = False

    def structure_sections(self) -> Iterator[Section]:
        rows = []
        guides = {self._outline: ("", "")}
        for branch in self._outline.lines(full=self.full):
            first, other = guides[branch]
            for child in branch.children:
                if child is branch.children[-1]:
                    guides[child] = other + "└ ", other + "  "
                else:
                    guides[child] = other + "├ ", other + "│ "
            rows.append(ListingRow(self._branch_cells(branch), guides=(first, other)))
        parts: list[SectionPart] = [aside(self.target.explained), self.rule_listing(rows)]
        if len(rows) < len(self.branches):
            parts.append(aside(f"A line with several rules is folded: {flag('full')} shows all."))
        parts += self.group_notes(filter(None, map(self._own_test, guides)))
        size = counted(self.model.leaves, "leaf", "leaves")
        yield Section("tree", f"The tree ({self.model.algorithm}, {size})", parts)

    @cached_property
    def _outline(self) -> OutlineBranch:
        return outline(self.structure.root)

    @cached_property
    def branches(self) -> list[OutlineBranch]:
        """All the branches as a flat list, so that no depth can exhaust a template's stack."""
        return list(self._outline.lines(full=True))

    def branch_words(self, branch: OutlineBranch) -> str:
        """The test that leads to a branch, as a brief phrase."""
        test = self._own_test(branch)
        return self._test_words(test, branch.outcome) if test else "all rows"

    def branch_phrases(self, branch: OutlineBranch) -> list[Phrase]:
        """The same for a page, on which a long list can be opened."""
        test = self._own_test(branch)
        if test is None or _is_for_new_values(test, branch.outcome):
            return [Phrase(self.branch_words(branch))]
        # A branch has no SQL of its own.
        return [phrase._replace(as_in_sql="") for phrase in self.wording.phrases([test])]

    def _own_test(self, branch: OutlineBranch) -> Condition | None:
        return branch.condition and self.wording.given(branch.condition, branch.excluded_above)

    def _test_words(self, test: Condition, outcome: Outcome) -> str:
        if _is_for_new_values(test, outcome):
            return f"any other {test.column}"
        return self.wording.brief([test], groups=not self.full)

    def branch_figures(self, outcome: Outcome) -> list[Figure]:
        """The figures beside a branch on a page: the rows, the level, and any total."""
        return [*self.target.figures(outcome)[:2], *self.target.summed(outcome)]

    def _branch_cells(self, branch: OutlineBranch) -> list[str]:
        first, last = branch.rules[0], branch.rules[-1]
        if not branch.children:
            rules = str(first)
        elif self.full or branch.is_unfolded:
            rules = ""
        else:
            rules = f"{first}-{last}"
        return self.rule_cells(self.branch_words(branch), branch.outcome, rules, is_leaf=not branch.children)

    def graph_statements(self) -> Iterator[str]:
        yield "rankdir=LR"  # leaves stack in a column, which stays legible however many they are
        for visit in visits(self.structure.root):
            node = visit.node
            name = f"node{visit.number}"
            if visit.rule:
                yield f"{name} {self.answer_node(self.model.rules[visit.rule - 1])}"
            else:
                tested = node.children[0].condition
                assert tested is not None
                yield f"{name} [label={dot.label(tested.column, counted(node.outcome.support, 'row'))}]"
            if node.condition:
                words = self._test_words(node.condition, node.outcome)
                yield f"node{visit.parent} -> {name} [label={dot.label(words)}]"

    def suggestions(self) -> Iterator[Suggestion]:
        yield from super().suggestions()
        if self.model.name:
            shared = {
                name: value for name, value in given_options(self.model).items() if name not in OF_TREES
            }
            yield Suggestion(
                "scorecard", [source_argument(self.model)], shared | self.target.scorecard_options
            )


def _is_for_new_values(test: Condition, outcome: Outcome) -> bool:
    return bool(test.excluded) and not outcome.support
