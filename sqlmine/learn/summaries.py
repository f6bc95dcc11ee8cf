"""Summaries of the training columns, from their histograms."""

from collections.abc import Collection

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.dataset.bins import BinnedEncoding
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import (
    MISSING,
    NOMINAL_VALUES,
    NominalEncoding,
    OffScaleEncoding,
    OrderedEncoding,
)
from sqlmine.dataset.sums import Rows, Target
from sqlmine.learn.histograms import histogram
from sqlmine.learn.words.placement import Placements
from sqlmine.results.summaries import ColumnSummary

BLOCKS = 20
DECIMALS = 9


def summarise_columns(
    dataset: Dataset, placements: Placements, tested: Collection[str]
) -> dict[str, ColumnSummary]:
    """Of the tested columns. Any other nominal one has its commonest value, by which a subset is known."""
    if not tested:
        return {}
    # New rows are counted one by one, so only a sample's own weights apply.
    is_weighted = dataset.encodings.weights and not dataset.snapshot.draw_weight
    counts = histogram(dataset, Rows.ALL, Target(terms=(dataset.row_term,)) if is_weighted else None)
    found = {}
    for feature, encoding in enumerate(dataset.features):
        if isinstance(encoding, OffScaleEncoding):
            continue
        own, name = counts.of(feature), encoding.field.name
        shares = own.sums.sum(axis=1) / own.sums.sum()
        is_present = own.codes != MISSING
        missing, codes = round(float(shares[~is_present].sum()), DECIMALS), own.codes[is_present]
        shares = shares[is_present]
        if isinstance(encoding, NominalEncoding):
            commonest = [at for at in np.argsort(-shares, kind="stable") if codes[at] != encoding.rare]
            listed = commonest[: NOMINAL_VALUES if name in tested else 1]
            values = {encoding.values[codes[at] - 1]: round(float(shares[at]), DECIMALS) for at in listed}
            found[name] = ColumnSummary(missing, values)
        elif name in tested and encoding.field.type.is_moment:
            found[name] = ColumnSummary(missing)  # new rows have new dates
        elif name in tested and isinstance(encoding, OrderedEncoding):
            tops = np.array([encoding.maxima[code] for code in codes.tolist()])
            least, origin = tops[0], 0.0
            if isinstance(encoding, BinnedEncoding):
                least, origin = encoding.bins[0].low, float(encoding.origin or 0)
            found[name] = ColumnSummary(missing, blocks=_blocks(tops + origin, shares, least + origin))
        elif name in tested:
            tops = placements[feature].positions(codes)
            found[name] = ColumnSummary(missing, blocks=_blocks(tops, shares, tops.min()))
    return found


def _blocks(tops: Floats, shares: Floats, least: float) -> dict[float, float]:
    """The least value, zero, and about BLOCKS blocks of equal rows, however many of all rows are zero."""
    tops, place = np.unique(np.append(tops, least), return_inverse=True)
    shares = np.bincount(place, np.append(shares, 0)).astype(float)
    nonzero = np.where(tops == 0, 0, shares).cumsum()
    block = np.floor(BLOCKS * nonzero / (nonzero[-1] or 1) + 1e-9)
    is_end = (np.diff(block, prepend=-1) > 0) | (tops == 0) | (np.roll(tops, -1) == 0) | (tops == tops[-1])
    merged = np.diff(shares.cumsum()[is_end], prepend=0).round(DECIMALS)
    return dict(zip(tops[is_end].tolist(), merged.tolist(), strict=True))
