"""What a scorecard's points mean, and whether its bands bear that out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, Generic, TypeVar

from sqlmine.base.text import number_text
from sqlmine.display.charts import ChartAxis, LineChart, axis, percent_axis
from sqlmine.display.document import Listing, ListingRow, Section, aside, count, percent
from sqlmine.display.targets import target_view
from sqlmine.display.targets.amounts import AmountView
from sqlmine.display.targets.classes import ClassView
from sqlmine.model.lines import DOUBLING_POINTS, probability_at
from sqlmine.model.links import Odds, PointsLink, Product, Total, as_percent
from sqlmine.model.predictors import Predictor
from sqlmine.objectives.amounts.outcomes import COVERAGE
from sqlmine.wording.models import ModelWording

DOUBLINGS_SHOWN = range(-4, 5)
DIGITS = 13
"""Points are printed in full, apart from what their arithmetic has left in the last digits."""
PLAIN = (1e-7, 1e15)
"""Outside these, a number is written with an exponent."""
ALink = TypeVar("ALink", bound=PointsLink)


@dataclass(frozen=True)
class LinkView(ABC, Generic[ALink]):
    """How one kind of `PointsLink` is shown."""

    model: Predictor
    link: ALink

    heading: ClassVar[str] = "Points"
    """What the lines' figures are called."""
    how_to_apply: ClassVar[str] = "Add the base and the points of each line that holds."

    def shown(self, points: float) -> float:
        """The figure that a card has for some points."""
        return points

    def points_text(self, points: float, digits: int = DIGITS) -> str:
        """That figure as it is printed, with its sign."""
        return _number_text(self.shown(points), digits, "+")

    def points_axis(self, points: Sequence[float]) -> ChartAxis:
        """The axis of a chart that has these points."""
        return axis(points)

    def base_text(self, points: float) -> str:
        """The base as it is printed."""
        return _number_text(points, DIGITS)

    @property
    @abstractmethod
    def scripted(self) -> dict[str, Any]:
        """What the script of a page needs, to turn points into an answer."""

    @property
    @abstractmethod
    def meaning(self) -> str:
        """A sentence on what the points stand for."""

    @abstractmethod
    def sections(self) -> Iterable[Section]:
        """The sections that follow the card, with its calibration under the id `bands`."""

    @abstractmethod
    def calibration_chart(self) -> LineChart:
        """A chart of the actual against the predicted, by band."""

    def _bands(self) -> list[tuple[str, Any]]:
        """The words and the outcome of each band."""
        wording = ModelWording(self.model)
        return [(wording.conditions(band.conditions), band.outcome) for band in self.model.rules]

    def _band_listing(self, header: list[str], cells: Iterable[list[str]]) -> Listing:
        """The bands with their words and rows, then these cells, and any total of a summed column."""
        target = target_view(self.model)
        rows = [
            ListingRow([words, count(band.support), *figures, *(total.text for total in target.summed(band))])
            for (words, band), figures in zip(self._bands(), cells, strict=True)
        ]
        titles = ["Band", "Rows", *header, *(total.name for total in target.summed(self.model.whole))]
        return Listing(titles, rows, range(1, len(titles)))

    @property
    def _filled_bands(self) -> list[Any]:
        return [outcome for outcome in self.model.structure.outcomes if outcome.weight]


class OddsView(LinkView[Odds]):
    """Shows points as the probability of a class."""

    @property
    def meaning(self) -> str:
        return f"{DOUBLING_POINTS} points double the odds of {self._case}."

    @property
    def scripted(self) -> dict[str, Any]:
        return {"subject": self._case, "doubling": DOUBLING_POINTS}

    @property
    def _case(self) -> str:
        return f'"{ClassView(self.model).name(self.link.label)}"'

    def sections(self) -> Iterator[Section]:
        yield self._probability_section()
        if len(self.model.rules) > 1:
            yield self._band_section()

    def _probability_section(self) -> Section:
        points = [DOUBLING_POINTS * doublings for doublings in DOUBLINGS_SHOWN]
        row = ListingRow(["Probability", *(percent(probability_at(total), 0) for total in points)])
        rule = (
            f"The probability is 1 / (1 + 2^(-points / {DOUBLING_POINTS}))."
            f" Above {number_text(self.link.threshold)} points it predicts {self._case}."
        )
        listing = Listing(["Points", *map(str, points)], [row], range(1, len(points) + 1))
        return Section("probabilities", "From points to a probability", [listing, aside(rule)])

    def _band_section(self) -> Section:
        label = self.link.label
        rows = []
        for band in self.model.structure.outcomes:
            rates = band.probabilities[label], band.rate(label), band.held_out_rate(label, self.model.whole)
            rows.append(list(map(percent, rates)))
        listing = self._band_listing(["Predicted", "Rate", "Unseen rate"], rows)
        meaning = f"The rates of {self._case} should be near the predicted one."
        return Section("bands", "Calibration", [listing, aside(meaning)])

    def calibration_chart(self) -> LineChart:
        """The training rows are a curve, and the unseen rows are dots."""
        label = self.link.label
        curve = [(band.probabilities[label], band.rate(label)) for band in self._filled_bands]
        unseen = [
            (band.probabilities[label], rate)
            for band in self._filled_bands
            if (rate := band.held_out_rate(label, self.model.whole)) is not None
        ]
        shared_axis = axis([0, 1])
        return LineChart(
            "Predicted", "Actual rate", shared_axis, shared_axis, curve, unseen, [(0, 0), (1, 1)], "xy"
        )


class TotalView(LinkView[Total]):
    """Shows points as an amount."""

    @property
    def meaning(self) -> str:
        least = ", which is at least 0" if self.link.is_never_negative else ""
        return f"The points add up to the predicted {self.model.target}{least}."

    @property
    def scripted(self) -> dict[str, Any]:
        least = 0 if self.link.is_never_negative else None
        return {"subject": self.model.target, "multiplies": self.link.multiplies, "least": least}

    def sections(self) -> Iterator[Section]:
        written = AmountView(self.model).written
        rows = []
        for band in self.model.structure.outcomes:
            prediction, low, high = band.forecast or (0, 0, 0)
            margins = (f"{end - prediction:+.9g}" for end in (low, high))
            rows.append([written(prediction), written(band.mean), *margins])
        listing = self._band_listing(["Predicted", "Mean", "Low", "High"], rows)
        meaning = (
            f"Add Low and High to the prediction for the range that should hold {COVERAGE:.0%} of new rows."
        )
        yield Section("bands", "Calibration", [listing, aside(meaning)])

    def calibration_chart(self) -> LineChart:
        curve = [(band.forecast.prediction, band.mean) for band in self._filled_bands if band.forecast]
        shared_axis = axis([end for point in curve for end in point])
        diagonal = [(end, end) for end in shared_axis.ticks]
        return LineChart("Predicted", "Actual mean", shared_axis, shared_axis, curve, baseline=diagonal)


class ProductView(TotalView):
    """Shows points as the percentages by which they change an amount."""

    heading = "Effect"
    how_to_apply = "Start from the base, and apply the percentage of each line that holds."

    @property
    def meaning(self) -> str:
        return f"The effects multiply, also from unit to unit, and give the predicted {self.model.target}."

    def shown(self, points: float) -> float:
        return as_percent(points)

    def points_text(self, points: float, digits: int = DIGITS) -> str:
        return f"{super().points_text(points, min(digits, DIGITS - 3))}%"

    def points_axis(self, points: Sequence[float]) -> ChartAxis:
        return percent_axis(points)

    def base_text(self, points: float) -> str:
        return _number_text(math.exp(points), DIGITS - 3)


def _number_text(number: float, digits: int, sign: str = "") -> str:
    """A number with at most so many digits, and with its thousands set apart."""
    text = f"{number:.{digits}g}"
    return format(Decimal(text), f"{sign},f" if PLAIN[0] <= abs(number) < PLAIN[1] else f"{sign}zg")


LINK_VIEWS: dict[type[PointsLink], type[LinkView[Any]]] = {
    Odds: OddsView,
    Total: TotalView,
    Product: ProductView,
}
