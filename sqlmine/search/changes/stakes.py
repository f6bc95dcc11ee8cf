"""How much of a change a segment explains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Mask
from sqlmine.base.significance import CELL_STANDARD_ERRORS
from sqlmine.data.compared import ComparedRows
from sqlmine.data.tally import rough


@dataclass(frozen=True)
class Stakes:
    """Measures how much of the change a segment explains, in the searched rows."""

    rows: ComparedRows
    is_ratio: bool

    @cached_property
    def change(self) -> float:
        """The whole change."""
        return self._change(np.ones(len(self.rows), bool))

    def of(self, inside: Mask, outside: Mask, *, is_mix: bool) -> float:
        """How much of the change would be gone, if some rows had changed as those outside did."""
        rows = self.rows
        if not self.is_ratio:
            before, after = rows.by_side(rows.weight * inside * rows.numerator)
            others_before, others_after = rows.by_side(rows.weight * outside * abs(rows.numerator))
            return rough(after - before * (others_after / others_before if others_before else 1))
        if is_mix:
            return rough(self._mix(inside, outside))
        sizes = rows.weight * abs(rows.denominator)
        share = sizes @ (inside | outside) / sizes.sum()
        return rough(share * (self._change(inside | outside) - self._change(outside)))

    def _change(self, which: Mask) -> float:
        rows = self.rows
        totals = rows.by_side(rows.weight * which * rows.numerator)
        if self.is_ratio:
            sizes = rows.by_side(rows.weight * which * rows.denominator)
            totals = totals / sizes if sizes.all() else np.zeros(2)
        return float(totals[1] - totals[0])

    def _mix(self, inside: Mask, outside: Mask) -> float:
        """What the shift in the share of some rows does. Nothing, if their ratio differs only by chance."""
        rows = self.rows
        numerators, sizes = (rows.weight * part for part in (rows.numerator, rows.denominator))
        compared_sizes = rows.by_side(sizes * (inside | outside))
        if not compared_sizes.all():
            return 0.0
        ratios = rows.by_side(numerators * (inside | outside)) / compared_sizes
        shares = rows.by_side(sizes * inside) / compared_sizes
        scores = (numerators - ratios[rows.side] * sizes) * (inside | outside) * (inside - shares[rows.side])
        if scores.sum() ** 2 <= min(CELL_STANDARD_ERRORS**2, inside.sum() / 2) * (scores @ scores):
            return 0.0
        gap = scores.sum() / (compared_sizes @ (shares * (1 - shares)) or np.inf)
        return float(gap * np.diff(shares)[0] * compared_sizes.sum() / sizes.sum())
