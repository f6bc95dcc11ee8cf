"""What each rule's lift is worth on unseen rows.

The model is fitted on all rows, so none of its own is unseen. But each row was held out from some tested
model, and fell there into a rule whose lift was measured on held-out rows alone. A rule's held-out lift is
the mean of those over its rows. For a pattern that the tested models found too, it is that pattern's true
lift; for an accident, it is near 1.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.folds import FoldSplit
from sqlmine.dataset.sums import Key
from sqlmine.results.rules import Rule

MOST_RULES = 300
FEWEST_ROWS = 10


def with_held_out_lifts(
    rules: Sequence[Rule], dataset: Dataset, keys: Iterable[Key], splits: Sequence[FoldSplit]
) -> tuple[Rule, ...]:
    """`keys` give a row's rule: first among `rules`, and then in the model that was tested on each split."""
    if not splits or len(rules) > MOST_RULES:
        return tuple(rules)
    own, *tested = keys
    expected = np.zeros((len(rules), len(dataset.classes)))
    for other, split in zip(tested, splits, strict=True):
        found = dataset.sums([own, other], split.test)
        rule, other_rule = found.keys.T
        classes = np.zeros((len(other.values), len(dataset.classes)))
        np.add.at(classes, other_rule, found.values)
        rates = classes / np.maximum(classes.sum(axis=1, keepdims=True), 1)
        np.add.at(expected, rule, found.values.sum(axis=1, keepdims=True) * rates[other_rule])
    overall = np.maximum(expected.sum(axis=0), 1e-300) / expected.sum()
    return tuple(
        replace(rule, held_out_lifts=tuple(np.round(row / row.sum() / overall, 9).tolist()))
        if round(row.sum() * dataset.unit) >= FEWEST_ROWS
        else rule
        for rule, row in zip(rules, expected, strict=True)
    )
