"""Information in bits, for whole arrays of counts at once."""

import numpy as np

from sqlmine.table.counts import Floats


def xlogx(counts: Floats) -> Floats:
    return counts * np.log2(np.maximum(counts, 1e-300))


def information(counts: Floats) -> Floats:
    """The entropy of each distribution along the last axis, times its total."""
    ones = np.ones(counts.shape[-1])
    # A product with ones sums a short axis many times faster than sum() does.
    return xlogx(counts @ ones) - xlogx(counts) @ ones
