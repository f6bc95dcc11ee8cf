"""Cuts of an ordered or mixed feature, as routes."""

import numpy as np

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
