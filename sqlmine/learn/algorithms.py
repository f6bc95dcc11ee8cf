"""The tree algorithms. They share one grower, and differ in how they split and prune."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlmine.learn import splits
from sqlmine.learn.fitting import best_fit, linear_fit
from sqlmine.learn.placement import Quantification
from sqlmine.learn.pruning import ChargedPruning, Pruning
from sqlmine.learn.splits import Splitter
from sqlmine.table.codes import Coding, NominalCoding
from sqlmine.table.mixed_codes import MixedCoding

LEAF_CHARGE = 0.04
"""In errors per square root of the table's rows."""
BITS_PER_CHARGED_ERROR = 0.5


@dataclass(frozen=True)
class Algorithm:
    few_values: Splitter
    many_values: Splitter
    """For a nominal column with many values: the thesis's distinct attribute."""
    pruning: Callable[[float], Pruning]
    """Given the size of the training set."""
    words: Quantification | None = None
    """None where words count as missing among numbers, and as categories by themselves."""
    weighs_evidence: bool = False
    """Whether rows that belong together, or that class weights multiply, count as fewer cases."""

    def splitter(self, coding: Coding, many: int) -> Splitter:
        if isinstance(coding, MixedCoding):
            return splits.on_scale
        if not isinstance(coding, NominalCoding):
            return splits.threshold
        return self.many_values if len(coding.values) >= many else self.few_values


def _plain_pruning(rows: float) -> Pruning:
    return Pruning()


def _charged_pruning(rows: float) -> Pruning:
    charge = LEAF_CHARGE * math.sqrt(rows)
    return ChargedPruning(charge, BITS_PER_CHARGED_ERROR * charge)


MIXC45 = Algorithm(splits.each_value, splits.one_value, _plain_pruning)

ALGORITHMS = {
    "auto": Algorithm(
        splits.subsets, splits.subsets, _charged_pruning, Quantification(best_fit), weighs_evidence=True
    ),
    "c45": Algorithm(splits.each_value, splits.each_value, _plain_pruning),
    "mixc45": MIXC45,
    "fmixc45": replace(MIXC45, words=Quantification(linear_fit)),
    "hac45": replace(MIXC45, words=Quantification(linear_fit, intervals=True)),
    "hac45-star": replace(MIXC45, words=Quantification(linear_fit, intervals=True, short_words=True)),
}
