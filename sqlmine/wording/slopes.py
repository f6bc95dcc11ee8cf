"""A scorecard's slopes in words."""

from dataclasses import dataclass

from sqlmine.base.text import number_text, with_unit
from sqlmine.base.values import ValueType
from sqlmine.columns.units import day_at, in_units
from sqlmine.model.lines import Slope
from sqlmine.wording.conditions import quoted

PERIOD_NAMES = {1: "day", 7: "week", 30: "30 days", 365: "365 days"}


@dataclass(frozen=True)
class SlopeWording:
    """Says a slope in the terms of its column: numbers, dates, or steps from word to word."""

    slope: Slope
    is_date: bool
    unit: str | None

    def exact(self) -> str:
        """What the stored points are given for."""
        slope = self.slope
        each = "day" if self.is_date else "step" if self._words else "unit"
        return f"each {each} of {slope.column} {self._stretch(is_brief=False)}"

    def in_block(self) -> str:
        """What the printed points are given for, where the column is named already."""
        per = self.slope.per
        if self.is_date:
            each = PERIOD_NAMES[int(per)]
        elif self._words:
            each = "step"
        else:
            each = "unit" if per == 1 and not self.unit else with_unit(number_text(per), self.unit)
        return f"each {each} {self._stretch(is_brief=True)}"

    def place(self, units: float) -> str:
        """The number, date or word that has so many units."""
        if self.is_date:
            return str(day_at(units))
        if units in self._words:
            return quoted(self._words[units], ValueType.TEXT)
        return with_unit(number_text(units), self.unit)

    @property
    def _words(self) -> dict[float, str]:
        """For a column of words alone, the commonest at each step."""
        scale = self.slope.scale
        if scale is None or scale.has_numbers:
            return {}
        commonest_last = sorted(in_units(scale).terms, key=lambda placed: placed.term.rows)
        return {placed.point: placed.term.text for placed in commonest_last if placed.term.rows}

    def _stretch(self, *, is_brief: bool) -> str:
        slope = self.slope
        low, high, anchor = map(self.place, (slope.low, slope.high, slope.anchor))
        above, below, up_to, down_to = (
            ("after", "before", "up to", "back to")
            if self.is_date
            else ("above", "below", "up to", "down to")
        )
        if slope.counts_down:
            return f"{below} {high}, {down_to} {low}"
        if not slope.counts_both_ways:
            return f"{above} {anchor}, {up_to} {high}"
        if is_brief:
            return f"{above} {anchor}, within {low} to {high}"
        return f"{above} {anchor}, {up_to} {high} (the opposite {below}, {down_to} {low})"
