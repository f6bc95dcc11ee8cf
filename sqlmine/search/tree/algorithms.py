"""The tree algorithms. They share one grower, and differ in how they split, prune and place words."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.encodings import NOMINAL_VALUES, Encoding, MixedEncoding, NominalEncoding
from sqlmine.data.words.fitting import best_fit, linear_fit
from sqlmine.data.words.placement import Quantification
from sqlmine.objectives.classes.criteria import GainRatio
from sqlmine.objectives.criteria import Criterion
from sqlmine.search.tree import splitters
from sqlmine.search.tree.splitters import SplitSettings, Splitter, each_value, one_value, two_sets


@dataclass(frozen=True)
class Algorithm:
    """How a tree algorithm splits nodes, prunes them and places words."""

    few_values: Splitter
    many_values: Splitter
    """For a nominal column with few values, and for one with many: Lan's distinct attribute."""
    words: Quantification | None = None
    """None where words count as missing among numbers, and as categories by themselves."""
    settings: SplitSettings = field(default_factory=SplitSettings)
    criterion: Callable[[ClassWeights], Criterion] | None = GainRatio
    """None to take the objective's own."""
    most_values: int = NOMINAL_VALUES
    """Of a nominal column, a tree tells this many values apart: those commonest in its own training rows."""
    is_published: bool = True
    """False for sqlmine's own, which differs from C4.5 in all of these:

    - Held-out rows prune it, and it grows only splits that gain LEAST_BITS and that it has room to keep.
    - It counts rows that cluster as fewer cases.
    - Its thresholds are round, and its tests name the shorter of two lists.
    - An unseen NULL takes a typical branch, and a leaf predicts its likeliest class.
    """

    def splitter(self, encoding: Encoding, many: int) -> Splitter:
        """The way to split on a feature. A nominal one has many values from `many` on."""
        if isinstance(encoding, NominalEncoding):
            return self.many_values if len(encoding.values) >= many else self.few_values
        return splitters.on_scale if isinstance(encoding, MixedEncoding) else splitters.threshold


AUTO_SETTINGS = SplitSettings(
    min_leaf=1, min_side_cap=5, cut_penalty=0.7, list_penalty=1.0, gap_bonus=0.3, reading_power=0.3
)
"""Neighbouring cuts are much alike, so trying them all costs less than their number says."""
MIXC45 = Algorithm(each_value, one_value)

ALGORITHMS = {
    "auto": Algorithm(
        two_sets,
        two_sets,
        Quantification(best_fit),
        AUTO_SETTINGS,
        criterion=None,
        most_values=5000,
        is_published=False,
    ),
    "c45": Algorithm(each_value, each_value),
    "mixc45": MIXC45,
    "fmixc45": replace(MIXC45, words=Quantification(linear_fit)),
    "hac45": replace(MIXC45, words=Quantification(linear_fit, intervals=True)),
    # If only cuts among words had a penalty, the tree would grow as large on its other columns.
    "hac45-star": replace(
        MIXC45,
        words=Quantification(linear_fit, intervals=True, short_words=True),
        settings=SplitSettings(split_bits=2),
    ),
}
