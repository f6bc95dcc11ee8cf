"""Choosing each node's split among the features' offers, by C4.5's gain ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.learn.cells import Cells
from sqlmine.learn.splits import TIE_DECIMALS, Offers, Setting, Splitter
from sqlmine.table.counts import Counts, Integers

MEAN_GAIN_SLACK = 0.001


@dataclass(frozen=True)
class Split:
    feature: int
    codes: Integers
    """The feature's codes at the node."""
    branches: Integers
    """The branch of each code."""
    units: Integers
    """By code and class."""
    gain: float

    def branch_units(self) -> Integers:
        """By branch and class."""
        totals = np.zeros((self.branches.max() + 1, self.units.shape[1]), np.int64)
        np.add.at(totals, self.branches, self.units)
        return totals


def best_splits(
    nodes: Sequence[Counts], splitters: Sequence[Splitter], setting: Setting
) -> list[Split | None]:
    """The split of each node, or None if none gains anything. `splitters` has one entry per feature."""
    cells = Cells.of(nodes)
    shape = (len(nodes), len(splitters))
    gain, spread = np.full(shape, -np.inf), np.ones(shape)
    offered_by, offered_run = np.zeros(shape, int), np.zeros(shape, int)
    all_offers: list[Offers] = []

    for splitter in dict.fromkeys(splitters):
        own = cells.take(np.array([one is splitter for one in splitters])[cells.feature])
        for offers in splitter(own, setting) if len(own) else ():
            node, feature = own.node[own.starts], own.feature[own.starts]
            runs = np.flatnonzero(offers.gain > gain[node, feature])
            at = node[runs], feature[runs]
            gain[at], spread[at] = offers.gain[runs], offers.split_information[runs]
            offered_by[at], offered_run[at] = len(all_offers), runs
            all_offers.append(offers)

    valid = np.isfinite(gain)
    mean = np.where(valid, gain, 0).sum(axis=1) / np.maximum(valid.sum(axis=1), 1)
    ratio = np.round(np.where(gain >= mean[:, None] - MEAN_GAIN_SLACK, gain / spread, 0), TIE_DECIMALS)

    def split(node: int, feature: int) -> Split | None:
        if ratio[node, feature] <= 0:
            return None
        offers, run = all_offers[offered_by[node, feature]], int(offered_run[node, feature])
        own = offers.cells.take(offers.cells.span(run))
        return Split(feature, own.code, offers.branches(run), own.units, float(gain[node, feature]))

    return [split(node, int(feature)) for node, feature in enumerate(ratio.argmax(axis=1))]
