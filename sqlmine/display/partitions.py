"""What trees and rule sets show alike: a row of figures for each rule."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, TypeVar

from sqlmine.base.messages import flag
from sqlmine.display import dot
from sqlmine.display.document import Listing, ListingRow, Section, SectionPart, aside, counted
from sqlmine.display.predictors import PredictorView
from sqlmine.display.targets.view import Swatch
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import Rule
from sqlmine.model.structure import Partition
from sqlmine.objectives.outcomes import Outcome

APartition = TypeVar("APartition", bound=Partition)


class PartitionView(PredictorView[APartition]):
    """Shows a structure whose rules give the answers themselves."""

    is_ordered: ClassVar[bool]
    """Whether a rule has only the rows that earlier ones left."""

    def page_structure(self) -> Iterable[Section]:
        """Its `templates` draw all of them."""
        return ()

    def group_notes(self, shown: Iterable[Condition]) -> Iterator[SectionPart]:
        """How to open the groups, if any of the conditions is shown as one."""
        if not self.full and any(map(self.wording.is_group, shown)):
            yield aside(f"A group shows its commonest values: {flag('full')} lists them all.")

    def rule_cells(self, words: str, outcome: Outcome, number: str, *, is_leaf: bool) -> list[str]:
        """The cells of a branch or rule in `rule_listing`."""
        numbers = (figure.text for figure in self.target.figures(outcome, is_leaf=is_leaf))
        return [words, *numbers, self.target.prediction(outcome, is_leaf=is_leaf), number]

    def rule_listing(self, rows: Sequence[ListingRow]) -> Listing:
        """A listing of branches or rules, with their figures."""
        header = ["When", *self.target.figure_names, "Predicts", "Rule"]
        worded = [] if self.target.predicts_numbers else [header.index("Predicts")]
        return Listing(header, rows, [place for place in range(1, len(header)) if place not in worded])

    @property
    def predicted_classes(self) -> dict[int, Swatch]:
        """The classes that any rule predicts, by which a page filters the rules."""
        labels = sorted(set(map(self.target.predicted_label, self.structure.outcomes)))
        return {label: swatch for label in labels if (swatch := self.target.swatch(label))}

    def graph(self) -> str:
        return dot.graph([self.model.subject, self.target.explained], self.graph_statements())

    @abstractmethod
    def graph_statements(self) -> Iterable[str]:
        """The nodes and edges of its graph."""

    def answer_node(self, rule: Rule) -> str:
        """The attributes of the node that gives a rule's answer."""
        outcome = rule.outcome
        _, *figures = self.target.figures(outcome, is_leaf=True)
        label = dot.label(
            f"rule {rule.number}: {self.target.prediction(outcome, is_leaf=True)}",
            counted(outcome.support, "row"),
            ", ".join(f"{figure.name.lower()} {figure.text}" for figure in figures),
        )
        return f'[label={label}, fillcolor="{dot.tint(self.target.predicted_label(outcome))}"]'
