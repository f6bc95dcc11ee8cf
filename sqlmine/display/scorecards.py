"""A scorecard: the lines that matter most, the whole card, and what its points mean."""

from collections.abc import Iterator

from sqlmine.base.text import number_text
from sqlmine.display.classes import class_name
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
from sqlmine.display.figures import AmountFigures
from sqlmine.model.lines import DOUBLING_POINTS, Line, probability_at
from sqlmine.model.rules import COVERAGE, Rule
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.scores import Verdict

LEADING_LINES = 5
DOUBLINGS_SHOWN = range(-4, 5)
HOW_TO_ADD = "Add the base and the points of each line that holds."
IF_MISSING = "Missing values count only where named."
IF_UNKNOWN = (
    "A value is unknown if it is missing or new, and training had none like it. It counts as the average:"
    " as that many units of a slope, or as passing that share of a test."
    " Other missing values count only where named."
)


def leading_lines(model: Scorecard) -> Iterator[SectionPart]:
    """A listing of the most important lines, unless the scorecard has none or only guesses."""
    if len(model.lines) <= 1 or (model.validation and model.validation.verdict is Verdict.GUESSES):
        return
    rows = [
        ListingRow(
            [
                model.line_in_words(line),
                _points(line),
                count(line.support),
                percent(line.importance, 0),
            ],
            bar=Bar(0, line.importance),
        )
        for line in model.lines[1 : 1 + LEADING_LINES]
    ]
    yield Listing(
        ["The lines that matter most", "Points", "Rows", "Importance"],
        rows,
        (1, 2, 3),
        bar_title="Importance",
    )
    more = model.leaves - len(rows)
    meaning = _meaning(model)
    if more:
        meaning += f" The scorecard has {counted(more, 'more line')}."
    yield aside(meaning)


def card_sections(model: Scorecard) -> Iterator[Section]:
    """The whole scorecard, what its points mean, and its calibration.

    Lines on the same columns stand together, the most important first.
    """
    places = {name: place for place, name in enumerate(model.importances)}
    lines = sorted(
        model.lines, key=lambda line: (len(line.columns) > 1, [places.get(name, 0) for name in line.columns])
    )
    header = ["Line", "Points", "Rows"]
    how = f"{HOW_TO_ADD} {IF_MISSING}"
    cells = [[model.line_in_words(line), _points(line), count(line.support)] for line in lines]
    if any(line.averages for line in lines):
        header.append("If unknown")
        how = f"{HOW_TO_ADD} {IF_UNKNOWN}"
        cells = [[*row, _averages(line)] for row, line in zip(cells, lines, strict=True)]
    if not model.leaves:
        how = "No column is worth a line."
    listing = Listing(header, list(map(ListingRow, cells)), range(1, len(header)))
    parts: list[SectionPart] = [listing, aside(f"{how} {_meaning(model)}")]
    yield Section("card", f"The scorecard ({counted(model.leaves, 'line')})", parts)
    if model.is_amount:
        yield _amount_bands(model)
    else:
        yield _probability_section(model)
        if len(model.rules) > 1:
            yield _class_bands(model)


def _points(line: Line) -> str:
    sign = "+" if line.points > 0 else ""
    return sign + number_text(line.points)


def _averages(line: Line) -> str:
    texts = []
    for name, average in line.averages.items():
        is_slope = line.slope is not None and line.slope.column == name
        factor = f"{number_text(average.factor)} units" if is_slope else percent(average.factor)
        texts.append(f"{name} {factor}" if len(line.columns) > 1 else factor)
    return ", ".join(texts)


def _case(model: Scorecard) -> str:
    return f'"{class_name(model, model.classes[model.points_class])}"'


def _meaning(model: Scorecard) -> str:
    if model.is_amount:
        least = ", which is at least 0" if model.is_never_negative else ""
        return f"The points add up to the predicted {model.target}{least}."
    return f"{DOUBLING_POINTS} points double the odds of {_case(model)}."


def _probability_section(model: Scorecard) -> Section:
    points = [DOUBLING_POINTS * doublings for doublings in DOUBLINGS_SHOWN]
    row = ListingRow(["Probability", *(percent(probability_at(total), 0) for total in points)])
    rule = (
        f"The probability is 1 / (1 + 2^(-points / {DOUBLING_POINTS}))."
        f" Above {number_text(model.threshold)} points it predicts {_case(model)}."
    )
    listing = Listing(["Points", *map(str, points)], [row], range(1, len(points) + 1))
    return Section("probabilities", "From points to a probability", [listing, aside(rule)])


def unseen_rate(model: Scorecard, band: Rule) -> float | None:
    """The rate of `points_class` among a band's unseen rows, or None if that was not measured."""
    label = model.points_class
    return band.held_out_lifts[label] * model.class_shares[label] if band.held_out_lifts else None


def _class_bands(model: Scorecard) -> Section:
    label = model.points_class
    rows = []
    for band in model.rules:
        cells = [
            model.in_words(band.conditions),
            count(band.outcome.support),
            percent(band.outcome.probabilities[label]),
            percent(band.outcome.share(label)),
            percent(unseen_rate(model, band)),
        ]
        rows.append(ListingRow(cells))
    listing = Listing(["Band", "Rows", "Predicted", "Rate", "Unseen rate"], rows, range(1, 5))
    meaning = f"The rates of {_case(model)} should be near the predicted one."
    return Section("bands", "Calibration", [listing, aside(meaning)])


def _amount_bands(model: Scorecard) -> Section:
    written = AmountFigures(model).written
    rows = []
    for band in model.rules:
        prediction, low, high = band.outcome.forecast or (0, 0, 0)
        cells = [
            written(prediction),
            written(band.outcome.mean),
            _margin(low - prediction),
            _margin(high - prediction),
        ]
        rows.append(ListingRow([model.in_words(band.conditions), count(band.outcome.support), *cells]))
    meaning = f"Add Low and High to the prediction for the range that should hold {COVERAGE:.0%} of new rows."
    return Section(
        "bands",
        "Calibration",
        [Listing(["Band", "Rows", "Predicted", "Mean", "Low", "High"], rows, range(1, 6)), aside(meaning)],
    )


def _margin(number: float) -> str:
    return f"{number:+.9g}"
