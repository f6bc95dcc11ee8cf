"""A seeded, stratified sample that is the same on every engine and in any row order."""

import random
from collections.abc import Sequence

from sqlmine.engines import Dialect

STEPS = 2**30


def is_drawn(dialect: Dialect, order: Sequence[str], rate: float, seed: int, within: str = "") -> str:
    """A select item that is 1 for the share `rate` of the rows, taken at even steps along `order`, else 0.

    With the class first in `order`, each class gives its share to within one row.
    """
    if rate >= 1:
        return "1"
    step, start = max(round(rate * STEPS), 1), random.Random(seed).randrange(STEPS)
    place = f"ROW_NUMBER() OVER ({within and f'PARTITION BY {within} '}ORDER BY {', '.join(order)})"
    wide = dialect.narrow(place, 2**62)
    return f"CASE WHEN ({wide} * {step} + {start}) % {STEPS} < {step} THEN 1 ELSE 0 END"
