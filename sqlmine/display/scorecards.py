"""A scorecard: the lines that matter most, and the whole card."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sqlmine.base.text import number_text
from sqlmine.display.charts import LineChart
from sqlmine.display.document import (
    Bar,
    Listing,
    ListingRow,
    Section,
    SectionPart,
    aside,
    count,
    counted,
    percent,
)
from sqlmine.display.effects import effect_charts
from sqlmine.display.links import LINK_VIEWS, LinkView
from sqlmine.display.predictors import PredictorView
from sqlmine.model.lines import Line
from sqlmine.model.scorecards import Scorecard
from sqlmine.objectives.scores import Verdict

LEADING_LINES = 5
HOW_TO_ADD = "Add the base and the points of each line that holds."
IF_MISSING = "Missing values count only where named."
IF_UNKNOWN = (
    "A value is unknown if it is missing or new, and training had none like it. It counts as the average:"
    " as that many units of a slope, or as passing that share of a test."
    " Other missing values count only where named."
)


class ScorecardView(PredictorView[Scorecard]):
    """Shows a scorecard's lines, and what their points mean."""

    title = "Scorecard"
    templates = ("gains.html",)

    @property
    def explainer(self) -> str:
        return "scorecard"

    @cached_property
    def _link(self) -> LinkView[Any]:
        link = self.structure.link
        return LINK_VIEWS[type(link)](self.model, link)

    def leading_parts(self) -> Iterator[SectionPart]:
        """The most important lines, unless the scorecard has none or only guesses."""
        model = self.model
        if not model.leaves or (model.validation and model.validation.verdict is Verdict.GUESSES):
            return
        rows = [
            ListingRow([*self._cells(line), percent(line.importance, 0)], bar=Bar(0, line.importance))
            for line in self.structure.lines[1 : 1 + LEADING_LINES]
        ]
        header = ["The lines that matter most", "Points", "Rows", "Importance"]
        yield Listing(header, rows, (1, 2, 3), bar_title="Importance")
        meaning = self._link.meaning
        if more := model.leaves - len(rows):
            meaning += f" The scorecard has {counted(more, 'more line')}."
        yield aside(meaning)

    def structure_sections(self) -> Iterator[Section]:
        yield self._card_section()
        yield from self._link.sections()

    def charts(self, section: Section) -> list[LineChart]:
        if section.id == "card":
            return list(effect_charts(self.model, self.structure.lines))
        return [self._link.calibration_chart()] if section.id == "bands" else []

    def _card_section(self) -> Section:
        """The whole scorecard. Lines on the same columns stand together, the most important first."""
        places = {name: place for place, name in enumerate(self.model.importances)}
        lines = sorted(
            self.structure.lines,
            key=lambda line: (len(line.columns) > 1, [places.get(name, 0) for name in line.columns]),
        )
        header = ["Line", "Points", "Rows"]
        how = f"{HOW_TO_ADD} {IF_MISSING}"
        cells = [self._cells(line) for line in lines]
        if any(line.averages for line in lines):
            header.append("If unknown")
            how = f"{HOW_TO_ADD} {IF_UNKNOWN}"
            cells = [[*row, _averages(line)] for row, line in zip(cells, lines, strict=True)]
        if not self.model.leaves:
            how = "No column is worth a line."
        listing = Listing(header, list(map(ListingRow, cells)), range(1, len(header)))
        parts: list[SectionPart] = [listing, aside(f"{how} {self._link.meaning}")]
        return Section("card", f"The scorecard ({counted(self.model.leaves, 'line')})", parts)

    def _cells(self, line: Line) -> list[str]:
        sign = "+" if line.points > 0 else ""
        return [self.wording.line(line), sign + number_text(line.points), count(line.support)]


def _averages(line: Line) -> str:
    texts = []
    for name, average in line.averages.items():
        is_slope = line.slope is not None and line.slope.column == name
        factor = f"{number_text(average.factor)} units" if is_slope else percent(average.factor)
        texts.append(f"{name} {factor}" if len(line.columns) > 1 else factor)
    return ", ".join(texts)
