"""Ordered rules over codes: counting the rows that each decides, and turning them into a model's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlmine.learn.decoding import Decoder, outcome_of
from sqlmine.learn.nodes import Sprout
from sqlmine.learn.placement import Placement
from sqlmine.learn.validation import Trial
from sqlmine.model.conditions import merged
from sqlmine.model.rules import Rule, with_priors
from sqlmine.table.coded import CodedTable
from sqlmine.table.frontier import Share, Tally
from sqlmine.table.routes import Test, takes_sql


@dataclass(frozen=True)
class CodedRule:
    tests: Sequence[Test]
    """Of two on one feature and side, the later is the tighter."""
    prediction: int


@dataclass(frozen=True)
class RuleList:
    """The first rule that matches decides. The last takes whatever is left."""

    rules: Sequence[CodedRule]
    placements: Mapping[int, Placement]

    @classmethod
    def of_leaves(cls, root: Sprout) -> "RuleList":
        def below(node: Sprout, path: tuple[Test, ...]) -> Iterator[CodedRule]:
            if node.route is None:
                yield CodedRule(path, node.prediction)
            for branch, child in enumerate(node.children):
                assert node.route is not None
                yield from below(child, (*path, (node.route, branch)))

        return cls(list(below(root, ())), root.soil.placements)

    def decided_sql(self, table: CodedTable) -> str:
        """The place of the rule that decides a row of the coded table."""
        arms = [
            f"WHEN {' AND '.join(takes_sql(table, *test) for test in rule.tests)} THEN {number}"
            for number, rule in enumerate(self.rules[:-1])
        ]
        return f"CASE {' '.join(arms)} ELSE {len(arms)} END" if arms else "0"

    def trial(self, table: CodedTable, share: Share) -> Trial:
        decided = self.decided_sql(table)
        held = (
            f"CASE WHEN fold IN ({', '.join(map(str, share.test))}) THEN 1 ELSE 0 END" if share.test else "0"
        )
        query = (
            f"SELECT decided, held, class, COUNT(*), {table.measure} FROM ("
            f"SELECT part.*, {decided} AS decided, {held} AS held FROM {table.part(share.learn + share.test)}"
            ") AS matched GROUP BY decided, held, class"
        )
        tallies = Tally.from_counts(table.engine.integers([query], 5), len(self.rules), len(table.classes))
        return Trial([(rule.prediction, tally) for rule, tally in zip(self.rules, tallies, strict=True)])

    def decode(self, table: CodedTable) -> tuple[Rule, ...]:
        decoder = Decoder(table, self.placements, [route for rule in self.rules for route, _ in rule.tests])
        rules = []
        for number, (rule, part) in enumerate(
            zip(self.rules, self.trial(table, Share()).parts, strict=True), 1
        ):
            conditions = (replace(decoder.condition(*test), remaining=()) for test in rule.tests)
            rules.append(Rule(number, merged(conditions), outcome_of(*part, table)))
        return with_priors(rules)
