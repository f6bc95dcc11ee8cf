"""Summaries of the training columns, from their histograms."""

from collections.abc import Collection

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.bins import BinnedEncoding
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import (
    MISSING,
    NOMINAL_VALUES,
    NominalEncoding,
    OffScaleEncoding,
    OrderedEncoding,
)
from sqlmine.data.histograms import histogram
from sqlmine.data.sums import Rows, Target
from sqlmine.data.words.placement import Placements
from sqlmine.model.summaries import ColumnSummary

BLOCKS = 20
DECIMALS = 9


def summarise_columns(
    dataset: Dataset, placements: Placements, tested: Collection[str]
) -> dict[str, ColumnSummary]:
    """Summarise the tested columns.

    Any other nominal column gets just its commonest value, by which a subset is known.
    """
    if not tested:
        return {}
    # New rows are counted one by one, so only a sample's own weights apply.
    is_weighted = dataset.encodings.weights and not dataset.snapshot.draw_weight
    counts = histogram(dataset, Rows.ALL, Target(terms=(dataset.row_term,)) if is_weighted else None)
    summaries = {}
    for feature, encoding in enumerate(dataset.features):
        if isinstance(encoding, OffScaleEncoding):
            continue
        name = encoding.field.name
        cells = counts.of(feature)
        shares = cells.sums.sum(axis=1) / cells.sums.sum()
        is_present = cells.codes != MISSING
        missing = round(float(shares[~is_present].sum()), DECIMALS)
        codes = cells.codes[is_present]
        shares = shares[is_present]
        if isinstance(encoding, NominalEncoding):
            commonest = [
                place for place in np.argsort(-shares, kind="stable") if codes[place] != encoding.rare
            ]
            listed = commonest[: NOMINAL_VALUES if name in tested else 1]
            values = {
                encoding.values[codes[place] - 1]: round(float(shares[place]), DECIMALS) for place in listed
            }
            summaries[name] = ColumnSummary(missing, values)
        elif name in tested and encoding.field.type.is_moment:
            summaries[name] = ColumnSummary(missing)  # new rows have new dates
        elif name in tested and isinstance(encoding, OrderedEncoding):
            tops = np.array([encoding.maxima[code] for code in codes.tolist()])
            least, origin = tops[0], 0.0
            if isinstance(encoding, BinnedEncoding):
                least, origin = encoding.bins[0].low, float(encoding.origin or 0)
            summaries[name] = ColumnSummary(missing, blocks=_blocks(tops + origin, shares, least + origin))
        elif name in tested:
            tops = placements[feature].positions(codes)
            summaries[name] = ColumnSummary(missing, blocks=_blocks(tops, shares, tops.min()))
    return summaries


def _blocks(tops: Floats, shares: Floats, least: float) -> dict[float, float]:
    """The least value, zero, and about BLOCKS blocks of equal rows, however many of all rows are zero."""
    tops, place = np.unique(np.append(tops, least), return_inverse=True)
    shares = np.bincount(place, np.append(shares, 0)).astype(float)
    nonzero = np.where(tops == 0, 0, shares).cumsum()
    block = np.floor(BLOCKS * nonzero / (nonzero[-1] or 1) + 1e-9)
    starts_block = np.diff(block, prepend=-1) > 0
    is_at_or_before_zero = (tops == 0) | (np.roll(tops, -1) == 0)
    is_end = starts_block | is_at_or_before_zero | (tops == tops[-1])
    merged = np.diff(shares.cumsum()[is_end], prepend=0).round(DECIMALS)
    return dict(zip(tops[is_end].tolist(), merged.tolist(), strict=True))
