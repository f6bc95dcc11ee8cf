"""What a scorecard's points mean, and whether its bands bear that out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlmine.base.text import number_text
from sqlmine.display.charts import LineChart, axis
from sqlmine.display.document import Listing, ListingRow, Section, aside, count, percent
from sqlmine.display.targets.amounts import AmountView
from sqlmine.display.targets.classes import ClassView
from sqlmine.model.lines import DOUBLING_POINTS, probability_at
from sqlmine.model.links import Odds, PointsLink, Total
from sqlmine.model.predictors import Predictor
from sqlmine.objectives.amounts.outcomes import COVERAGE
from sqlmine.wording.models import ModelWording

DOUBLINGS_SHOWN = range(-4, 5)
ALink = TypeVar("ALink", bound=PointsLink)


@dataclass(frozen=True)
class LinkView(ABC, Generic[ALink]):
    """How one kind of `PointsLink` is shown."""

    model: Predictor
    link: ALink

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

    @property
    def _filled_bands(self) -> list[Any]:
        return [outcome for outcome in self.model.structure.outcomes if outcome.weight]


class OddsView(LinkView[Odds]):
    """Shows points as the probability of a class."""

    @property
    def meaning(self) -> str:
        return f"{DOUBLING_POINTS} points double the odds of {self._case}."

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
        for words, band in self._bands():
            rates = band.probabilities[label], band.rate(label), band.held_out_rate(label, self.model.whole)
            rows.append(ListingRow([words, count(band.support), *map(percent, rates)]))
        listing = Listing(["Band", "Rows", "Predicted", "Rate", "Unseen rate"], rows, range(1, 5))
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

    def sections(self) -> Iterator[Section]:
        written = AmountView(self.model).written
        rows = []
        for words, band in self._bands():
            prediction, low, high = band.forecast or (0, 0, 0)
            margins = (f"{end - prediction:+.9g}" for end in (low, high))
            rows.append(
                ListingRow([words, count(band.support), written(prediction), written(band.mean), *margins])
            )
        listing = Listing(["Band", "Rows", "Predicted", "Mean", "Low", "High"], rows, range(1, 6))
        meaning = (
            f"Add Low and High to the prediction for the range that should hold {COVERAGE:.0%} of new rows."
        )
        yield Section("bands", "Calibration", [listing, aside(meaning)])

    def calibration_chart(self) -> LineChart:
        curve = [(band.forecast.prediction, band.mean) for band in self._filled_bands if band.forecast]
        shared_axis = axis([end for point in curve for end in point])
        diagonal = [(end, end) for end in shared_axis.ticks]
        return LineChart("Predicted", "Actual mean", shared_axis, shared_axis, curve, baseline=diagonal)


LINK_VIEWS: dict[type[PointsLink], type[LinkView[Any]]] = {Odds: OddsView, Total: TotalView}
