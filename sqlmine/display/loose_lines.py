"""A scorecard that was stored without blocks: its lines may overlap, and read any columns."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlmine.base.text import number_text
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
from sqlmine.model.lines import Line
from sqlmine.model.predictors import Predictor
from sqlmine.wording.models import ModelWording

LEADING_LINES = 5
HOW_TO_ADD = "Add the base and the points of each line that holds. Missing values count only where named."


@dataclass(frozen=True)
class LooseLines:
    """Shows such a card line by line."""

    model: Predictor
    lines: tuple[Line, ...]
    meaning: str
    """A sentence on what the points stand for."""

    def leading_parts(self) -> Iterator[SectionPart]:
        """The most important lines."""
        rows = [
            ListingRow([*self._cells(line), percent(line.importance, 0)], bar=Bar(0, line.importance))
            for line in self.lines[1 : 1 + LEADING_LINES]
        ]
        header = ["The lines that matter most", "Points", "Rows", "Importance"]
        yield Listing(header, rows, (1, 2, 3), bar_title="Importance")
        more = self.model.leaves - len(rows)
        yield aside(
            f"{self.meaning} The scorecard has {counted(more, 'more line')}." if more else self.meaning
        )

    def section(self) -> Section:
        """The whole card. Lines on the same columns stand together, the most important first."""
        places = {name: place for place, name in enumerate(self.model.importances)}
        lines = sorted(
            self.lines,
            key=lambda line: (len(line.columns) > 1, [places.get(name, 0) for name in line.columns]),
        )
        listing = Listing(
            ["Line", "Points", "Rows"], [ListingRow(self._cells(line)) for line in lines], (1, 2)
        )
        title = f"The scorecard ({counted(self.model.leaves, 'line')})"
        return Section("card", title, [listing, aside(f"{HOW_TO_ADD} {self.meaning}")])

    def _cells(self, line: Line) -> list[str]:
        sign = "+" if line.points > 0 else ""
        return [ModelWording(self.model).line(line), sign + number_text(line.points), count(line.support)]
