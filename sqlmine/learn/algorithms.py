"""The tree algorithms. They share one grower, and differ in how they split and prune."""

from dataclasses import dataclass, field, replace

from sqlmine.learn import splits
from sqlmine.learn.fitting import best_fit, linear_fit
from sqlmine.learn.placement import Quantification
from sqlmine.learn.pruning import ChargedPruning, Pruning
from sqlmine.learn.splits import Habits, Splitter
from sqlmine.table.codes import Coding, NominalCoding
from sqlmine.table.mixed_codes import MixedCoding

OWN_HABITS = Habits(min_leaf=1, most_asked_at_cut=5, search_charge=1.3, gap_bits=0.3)
"""Small branches are allowed but searches cost more: evidence admits a split, not size."""


@dataclass(frozen=True)
class Algorithm:
    few_values: Splitter
    many_values: Splitter
    """For a nominal column with many values: the thesis's distinct attribute."""
    pruning: Pruning
    words: Quantification | None = None
    """None where words count as missing among numbers, and as categories by themselves."""
    weighs_evidence: bool = False
    """Whether rows that belong together, or that class weights multiply, count as fewer cases."""
    habits: Habits = field(default_factory=Habits)

    def splitter(self, coding: Coding, many: int) -> Splitter:
        if isinstance(coding, MixedCoding):
            return splits.on_scale
        if not isinstance(coding, NominalCoding):
            return splits.threshold
        return self.many_values if len(coding.values) >= many else self.few_values


MIXC45 = Algorithm(splits.each_value, splits.one_value, Pruning())

ALGORITHMS = {
    "auto": Algorithm(
        splits.two_sets,
        splits.two_sets,
        ChargedPruning(),
        Quantification(best_fit),
        weighs_evidence=True,
        habits=OWN_HABITS,
    ),
    "c45": Algorithm(splits.each_value, splits.each_value, Pruning()),
    "mixc45": MIXC45,
    "fmixc45": replace(MIXC45, words=Quantification(linear_fit)),
    "hac45": replace(MIXC45, words=Quantification(linear_fit, intervals=True)),
    "hac45-star": replace(MIXC45, words=Quantification(linear_fit, intervals=True, short_words=True)),
}
