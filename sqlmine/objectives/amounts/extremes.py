"""The warning that a few extreme rows sway an amount."""

from collections.abc import Iterator

import numpy as np

from sqlmine.data.amounts import AmountTarget

DOMINANT_SHARE = 0.5
"""Extreme rows get a warning if they make up more than this share of the variance."""


def extreme_rows(amounts: AmountTarget) -> Iterator[str]:
    """Warn if a few extreme rows make up most of the target's variance."""
    usual = amounts.spread.usual
    least, means, greatest = amounts.values.T
    squares = amounts.weights * (means - np.average(means, weights=amounts.weights)) ** 2
    is_extreme = (amounts.rows > 0) & ((greatest < usual.low) | (least > usual.high))
    share = squares[is_extreme].sum() / squares.sum()
    if share > DOMINANT_SHARE:
        rows = int(amounts.rows[is_extreme].sum())
        farthest = max(means[is_extreme], key=abs)
        trusted = amounts.spread.trusted
        is_predicted = trusted.low <= farthest <= trusted.high
        swayed = "the means, the predictions and the scores" if is_predicted else "the means and the scores"
        yield (
            f"Extreme values such as {farthest:,.12g}, in {rows:,} of the rows, make up {share:.0%} of the"
            f" variance. They sway {swayed}. If they are mistakes, leave them out in a SELECT."
        )
