"""What trees and rule sets show alike: their leading segments, and a row of figures for each rule."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, TypeVar

from sqlmine.base.messages import flag
from sqlmine.display import dot
from sqlmine.display.document import Bar, Listing, ListingRow, Section, SectionPart, aside, count, counted
from sqlmine.display.predictors import PredictorView
from sqlmine.display.targets.view import Swatch
from sqlmine.engines import dialect_named
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import Rule
from sqlmine.model.segments import FEW_ROWS, Segment, classes_shown, remainder, segments
from sqlmine.model.structure import Partition
from sqlmine.objectives.outcomes import Outcome
from sqlmine.store.schema.tables import Record

APartition = TypeVar("APartition", bound=Partition)


class PartitionView(PredictorView[APartition]):
    """Shows a structure whose rules give the answers themselves."""

    is_ordered: ClassVar[bool]
    """Whether a rule has only the rows that earlier ones left."""

    def leading_parts(self) -> Iterator[SectionPart]:
        chosen = segments(self.model)
        if not chosen:
            return
        is_about_every_class = self.model.positive is None
        yield self._listing_by_class(chosen) if is_about_every_class else self._segment_listing(chosen)
        if any(segment.outcome.support < FEW_ROWS for segment in chosen):
            yield aside(f"A segment of under {FEW_ROWS} rows may stand out less in new data.")
        if is_about_every_class:
            yield aside(f"Segments may overlap. For the report on one class, add {flag('positive')} CLASS.")

    def page_findings(self) -> Iterable[Section]:
        """Its `templates` draw all of them."""
        return ()

    def segment_records(self) -> list[Record]:
        model = self.model
        dialect = dialect_named(model.dialect)
        return [
            {
                "condition_text": self.wording.conditions(segment.conditions),
                "condition_sql": model.rows_sql(segment.conditions, segment.rule, dialect),
                "rule": segment.rule,
                "support": segment.outcome.support,
                **self.target.segment_record(segment.outcome, segment.label),
                "excess": segment.excess,
                "total": segment.outcome.summed,
                "total_share": model.summed_share(segment.outcome),
            }
            for segment in segments(model)
        ]

    def segment_words(self, segment: Segment) -> str:
        """The rows of a segment, as a brief phrase."""
        return self.wording.brief(segment.conditions)

    def _segment_listing(self, chosen: Sequence[Segment]) -> Listing:
        """The segments of the label of interest, and then all other rows."""
        label = chosen[0].label
        rows = [self._segment_row(self.segment_words(segment), segment.outcome, label) for segment in chosen]
        if rest := remainder(self.model, chosen):
            rows.append(self._segment_row("all other rows", rest, label, is_muted=True))
        title, average = self.target.segment_heading(label)
        header = [title, *self._segment_cells(self.model.whole, label)]
        bar_title = f"{self.target.level_name}. Dashed: the average, {average}"
        return Listing(header, rows, range(1, len(header)), self.model.whole.rate(label), bar_title)

    def _listing_by_class(self, chosen: Sequence[Segment]) -> Listing:
        """The segments of several classes, and then the classes that have none."""
        whole = self.model.whole
        rows = [
            self._segment_row(self.segment_words(segment), segment.outcome, segment.label)
            for segment in chosen
        ]
        gathered = {segment.label for segment in chosen}
        for label in classes_shown(self.model):
            if label not in gathered:
                rows.append(self._segment_row("nowhere in particular: all rows", whole, label, is_muted=True))
        names = list(self._segment_cells(whole, chosen[0].label))
        numbers = [place for place, name in enumerate(names, 1) if name != "Class"]
        return Listing(["Where each class is most common", *names], rows, numbers, bar_title="Rate")

    def _segment_row(self, words: str, outcome: Outcome, label: int, *, is_muted: bool = False) -> ListingRow:
        cells = self._segment_cells(outcome, label).values()
        return ListingRow([words, *cells], is_muted, bar=Bar(0, outcome.rate(label)))

    def _segment_cells(self, outcome: Outcome, label: int) -> dict[str, str]:
        return {
            "Rows": count(outcome.support),
            **self.target.segment_cells(outcome, label),
            **{figure.name: figure.text for figure in self.target.summed(outcome)},
        }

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
