"""A rule set in detail: each rule, and then its figures."""

from collections.abc import Iterator

from sqlmine.base.messages import flag
from sqlmine.display import dot
from sqlmine.display.document import ListingRow, Section, SectionPart, aside, counted
from sqlmine.display.partitions import PartitionView
from sqlmine.model.rules import Rule
from sqlmine.model.structure import RuleSet

RULES_SHOWN = 30
ORDER_EXPLAINED = (
    "The first rule that matches a row decides, so each counts only the rows that earlier rules left."
)


class RuleSetView(PartitionView[RuleSet]):
    """Shows the rules in their order. Unless it is shown in full, only the first ones and the default."""

    title = "Rule set"
    templates = ("gains.html", "rules.html")
    is_ordered = True

    def structure_sections(self) -> Iterator[Section]:
        *tested, default = self.model.rules
        shown = tested if self.full else tested[:RULES_SHOWN]
        parts: list[SectionPart] = [
            aside(f"{ORDER_EXPLAINED} {self.target.explained}"),
            self.rule_listing([self._row(rule) for rule in (*shown, default)]),
        ]
        parts += self.group_notes(condition for rule in shown for condition in rule.conditions)
        if len(shown) < len(tested):
            parts.append(
                aside(f"Rules {len(shown) + 1:,} to {len(tested):,} are left out: {flag('full')} shows all.")
            )
        yield Section(
            "rules", f"The rules ({self.model.algorithm}, {counted(self.model.leaves, 'rule')})", parts
        )

    def _row(self, rule: Rule) -> ListingRow:
        words = self.wording.brief(rule.conditions, groups=not self.full)
        return ListingRow(self.rule_cells(words, rule.outcome, str(rule.number), is_leaf=True))

    def graph_statements(self) -> Iterator[str]:
        """A chain in which each test leads to its rule's answer or the next test: the first match decides."""
        *tested, default = self.model.rules
        for rule in self.model.rules:
            yield f"rule{rule.number} {self.answer_node(rule)}"
        for rule in tested:
            test = f"test{rule.number}"
            otherwise = f"rule{default.number}" if rule is tested[-1] else f"test{rule.number + 1}"
            words = self.wording.brief(rule.conditions)
            yield f"{test} [label={dot.label(words)}, group=tests]"
            yield f"{{ rank=same; {test} -> rule{rule.number} [label=yes] }}"
            yield f'{test} -> {otherwise} [label=" no"]'
