"""How closely one number follows others, from sums that any engine gives."""

import math
from collections.abc import Sequence

from sqlmine.engines import Reader


def squared_correlations(engine: Reader, rows: str, number: str, others: Sequence[str]) -> list[float]:
    """The R² of a double with each of some others, over the rows that have both. NaN if either is constant.

    `rows` is what follows FROM.
    """
    items = []
    for other in others:
        terms = [number, other, f"{number} * {number}", f"{other} * {other}", f"{number} * {other}"]
        items += [f"AVG(CASE WHEN {number} + {other} IS NOT NULL THEN {term} END)" for term in terms]
    means = [
        math.nan if mean is None else float(mean)
        for mean in engine.row(f"SELECT {', '.join(items)} FROM {rows}")
    ]
    fits = []
    for start in range(0, len(means), 5):
        x, y, xx, yy, xy = means[start : start + 5]
        variances = (xx - x * x) * (yy - y * y)
        fits.append((xy - x * y) * (xy - x * y) / variances if variances > 0 else math.nan)
    return fits
