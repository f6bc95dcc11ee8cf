"""A scorecard: a block of lines for each column, its charts, and a form for one case."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sqlmine.base.text import number_text
from sqlmine.columns.units import in_units
from sqlmine.display.card_form import CardForm, card_form
from sqlmine.display.card_values import MISSING, UNLISTED, CardColumn, card_columns
from sqlmine.display.charts import Chart
from sqlmine.display.document import (
    Listing,
    ListingRow,
    Section,
    SectionPart,
    aside,
    count,
    counted,
)
from sqlmine.display.effects import effect_charts
from sqlmine.display.links import LINK_VIEWS, LinkView
from sqlmine.display.loose_lines import LooseLines
from sqlmine.display.predictors import PredictorView
from sqlmine.model.blocks import Block
from sqlmine.model.scorecards import Scorecard
from sqlmine.objectives.scores import Verdict

NO_LINES = "No column is worth a line."
WITHIN = "'Within' holds a value to that range, and below its start a slope counts the other way."
OTHERS_HELD = "Unlike the figures above, a line's effect is with the other columns held the same."
IF_UNKNOWN = (
    "These are of each column's own lines. A value unlike any in training counts as the average row does,"
    " also in a line on two columns. Among many categories, a new one is just another that no line names."
)


class ScorecardView(PredictorView[Scorecard]):
    """Shows a scorecard's lines, and what their points mean."""

    title = "Scorecard"
    templates = ("effects.html", "case.html", "gains.html")

    @property
    def explainer(self) -> str:
        return "scorecard"

    @cached_property
    def _link(self) -> LinkView[Any]:
        link = self.structure.link
        return LINK_VIEWS[type(link)](self.model, link)

    @cached_property
    def _columns(self) -> list[CardColumn]:
        return card_columns(self.model, self.structure.lines)

    @property
    def _loose_lines(self) -> LooseLines:
        return LooseLines(self.model, self.structure.lines, self._link.meaning)

    @property
    def _is_the_answer(self) -> bool:
        """Whether the first screen has the card: unless it has no lines, or only guesses."""
        validation = self.model.validation
        return bool(self.model.leaves) and not (validation and validation.verdict is Verdict.GUESSES)

    def leading_parts(self) -> Iterator[SectionPart]:
        if self._is_the_answer:
            yield from self._card_parts() if self.structure.has_blocks else self._loose_lines.leading_parts()

    def structure_sections(self) -> Iterator[Section]:
        if not self.structure.has_blocks:
            yield self._loose_lines.section()
        elif not self._is_the_answer:
            yield Section("card", "The card", list(self._card_parts()))
        yield from self._group_sections()
        yield from self._word_sections()
        yield from self._unknown_sections()
        yield from self._link.sections()

    def charts(self, section: Section) -> list[Chart]:
        return [self._link.calibration_chart()] if section.id == "bands" else []

    @cached_property
    def effect_charts(self) -> list[Chart]:
        """For a page, a chart of each column's own effect."""
        return list(effect_charts(self._columns, self.wording, self._link))

    @cached_property
    def form(self) -> CardForm | None:
        """For a page, the form that scores one case."""
        return card_form(self._columns, self.structure.lines, self._link.scripted)

    def _card_parts(self) -> Iterator[SectionPart]:
        lines = self.structure.lines[1:]
        title = f"The scorecard ({counted(len(lines), 'line')})"
        yield self._block_listing(title)
        how = [self._link.how_to_apply if lines else NO_LINES, self._link.meaning]
        if any(line.slope and line.slope.counts_both_ways for line in lines):
            how.append(WITHIN)
        if len(self.structure.blocks) > 1:
            how.append(OTHERS_HELD)
        yield aside(" ".join(how))

    def _block_listing(self, title: str) -> Listing:
        base = self.structure.lines[0]
        rows = [ListingRow(["base", "", self._link.base_text(base.points), count(base.support)])]
        rows += [row for block in self.structure.blocks for row in self._block_rows(block)]
        return Listing([title, "", self._link.heading, "Rows"], rows, (2, 3))

    def _block_rows(self, block: Block) -> Iterator[ListingRow]:
        name = block.columns[0] if len(block.columns) == 1 else "together"
        for place, line in enumerate(block.lines):
            points = self._link.points_text(line.shown_points)
            words = self.wording.in_block(line, groups=not self.full)
            yield ListingRow(["" if place else name, words, points, count(line.support)])

    def _group_sections(self) -> Iterator[Section]:
        """All the values of the long lists, where the card shows these as groups."""
        grouped = [line for line in self.structure.lines if any(map(self.wording.is_group, line.conditions))]
        if grouped and self.structure.has_blocks and not self.full:
            rows = [
                ListingRow([self.wording.line(line), self._link.points_text(line.points)]) for line in grouped
            ]
            yield Section(
                "groups", "The card's groups in full", [Listing(["Line", self._link.heading], rows, (1,))]
            )

    def _word_sections(self) -> Iterator[Section]:
        """What each word counts as, in the columns that have both words and slopes."""
        scales = {
            line.slope.column: line.slope.scale
            for line in self.structure.lines
            if line.slope and line.slope.scale
        }
        rows = []
        for name, scale in scales.items():
            held = (placed for placed in in_units(scale).terms if placed.term.rows)
            if counts := ", ".join(f"{placed.term.text} = {number_text(placed.point)}" for placed in held):
                rows.append(ListingRow([name, counts]))
        if rows:
            yield Section("steps", "What words count as on a slope", [Listing(["", ""], rows)])

    def _unknown_sections(self) -> Iterator[Section]:
        """What each column's own lines give a value that training did not have."""
        rows = []
        for column in self._columns:
            if any(column.name in line.averages for line in column.lines):
                values = (MISSING, UNLISTED)
                missing, new = (
                    self._link.points_text(column.own_points(value), digits=3) for value in values
                )
                rows.append(ListingRow([column.name, missing, new if column.is_nominal else ""]))
        if rows:
            listing = Listing(["", "Missing", "New"], rows, (1, 2))
            yield Section("unknown", "If a value is unknown", [listing, aside(IF_UNKNOWN)])
