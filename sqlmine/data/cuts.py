"""Cuts of an ordered or mixed feature, as routes."""

import math
from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import count

import numpy as np

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.columns.summaries import Value
from sqlmine.columns.units import DAY_ZERO, day_at
from sqlmine.data.bins import BinnedEncoding
from sqlmine.data.encodings import Encoding, ExactEncoding, OrderedEncoding
from sqlmine.data.routes import Route
from sqlmine.data.words.placement import Placement


def cut_between(
    feature: int, encoding: Encoding, placement: Placement | None, sides: tuple[int, int], exact: int | None
) -> Route:
    """The route that parts two neighbouring codes, with NULL below. `exact` is a fine code to cut at."""
    if placement:
        mixed = placement.encoding
        points = placement.points[1:].tolist()
        if exact:
            cut = exact
            threshold = None
            above = [mixed.cut_at(point) > exact for point in points]
        else:
            threshold = placement.threshold(*placement.positions(np.array(sides)))
            cut = mixed.cut_at(threshold)
            above = [point > threshold for point in points]
        return Route(feature, 0, 1, cut, dict(enumerate(map(int, above), 1)), threshold)
    if isinstance(encoding, ExactEncoding):
        return Route(feature, 0, 1, encoding.between(*sides))
    assert isinstance(encoding, OrderedEncoding)
    return Route(feature, 0, 1, exact or encoding.cut_at(encoding.maxima[sides[0]]))


def rounded_cut(route: Route, encoding: Encoding, sides: tuple[int, int] | None) -> Route:
    """The cut at the roundest number that parts the two codes `sides`.

    Bins are an accident of the coding, so a cut between two may move up to the middle of either. With `sides`
    None the cut stays, and only its threshold is rounded.
    """
    if not encoding.field.type.is_number:
        return route
    if sides is None or (isinstance(encoding, BinnedEncoding) and encoding.origin):
        return replace(route, is_round=True)
    assert isinstance(encoding, OrderedEncoding)
    low, high = (encoding.middle(code) for code in sides)
    if not math.isfinite(high - low) or low == high:
        return route
    threshold = roundest(Decimal(repr(low)), Decimal(repr(high)))
    return replace(route, cut=encoding.cut_at(float(threshold)), is_round=True)


def roundest(low: Decimal, high: Decimal) -> Decimal:
    """The number with the fewest digits from `low` to below `high`.

    Of those, one that ends in 5 comes first, and then the nearest to the middle.
    """
    if low <= 0 < high:
        return Decimal(0)
    low_exact, high_exact = Fraction(low), Fraction(high)
    for exponent in count(max(low.adjusted(), high.adjusted()), -1):
        step = Fraction(10) ** exponent
        multiples = range(math.ceil(low_exact / step), math.ceil(high_exact / step))
        if multiples:
            middle = (low_exact + high_exact) / 2 / step
            best = min(
                multiples,
                key=lambda multiple: (multiple % 10 != 0, multiple % 5 != 0, abs(multiple - middle)),
            )
            return Decimal(f"{best}e{exponent}")
    raise AssertionError("a gap holds some number")


def roundest_day(start: float, end: float) -> float:
    """Between two numbers of days, the first of a year, or else of a month, or else the day of `start`."""
    first, last = sorted(map(day_at, (start, end)))
    for day in (date(last.year, 1, 1), date(last.year, last.month, 1)):
        if first <= day:
            return float((day - DAY_ZERO).days)
    return float(math.floor(start))


def round_threshold(below: Value, above: Value | None, value_type: ValueType) -> str:
    """The text of the roundest threshold in the gap between two neighbouring values of a column."""
    if above is None or not value_type.is_number or not math.isfinite(above.position - below.position):
        return below.text
    threshold = roundest(Decimal(below.text), Decimal(above.text))
    if not value_type.is_float:
        return format(threshold, "f")
    # An engine may compare in single precision, in which a number next to a value is that value.
    is_at_the_end = math.isclose(threshold, above.position, rel_tol=1e-6)
    return number_text(below.position if is_at_the_end else float(threshold))
