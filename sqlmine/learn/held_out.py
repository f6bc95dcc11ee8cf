"""What each rule's lift is worth on unseen rows.

The model is fitted on all rows, so none of its own is unseen. But each row was held out from some tested
model, and fell there into a rule whose lift was measured on held-out rows alone. A rule's held-out lift is
the mean of those over its rows. For a pattern that the tested models found too, it is that pattern's true
lift; for an accident, it is near 1.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.learn.rule_lists import RuleList
from sqlmine.model.rules import Rule
from sqlmine.table.coded import CodedTable
from sqlmine.table.frontier import Share

MOST_RULES = 300
FEWEST_ROWS = 10


def with_held_out_lifts(
    rules: Sequence[Rule],
    table: CodedTable,
    whole: RuleList,
    tested: Sequence[RuleList],
    shares: Sequence[Share],
) -> tuple[Rule, ...]:
    if not tested or len(rules) > MOST_RULES:
        return tuple(rules)
    own = whole.decided_sql(table)
    queries = [
        f"SELECT {trial}, own, theirs, class, {table.measure} FROM (SELECT part.*, {own} AS own,"
        f" {other.decided_sql(table)} AS theirs FROM {table.part(share.test)}) AS met"
        " GROUP BY own, theirs, class"
        for trial, (other, share) in enumerate(zip(tested, shares, strict=True))
    ]
    found = table.engine.integers(queries, 5)
    expected = np.zeros((len(rules), len(table.classes)))
    for trial, other in enumerate(tested):
        _, rule, theirs, label, units = found[found[:, 0] == trial].T
        met, classes = (
            np.zeros((len(rules), len(other.rules))),
            np.zeros((len(other.rules), len(table.classes))),
        )
        np.add.at(met, (rule, theirs), units)
        np.add.at(classes, (theirs, label), units)
        expected += met @ (classes / np.maximum(classes.sum(axis=1, keepdims=True), 1))
    overall = np.maximum(expected.sum(axis=0), 1e-300) / expected.sum()
    return tuple(
        replace(rule, held_out_lifts=tuple(np.round(row / row.sum() / overall, 9).tolist()))
        if round(row.sum() * table.unit) >= FEWEST_ROWS
        else rule
        for rule, row in zip(rules, expected, strict=True)
    )
