"""Telling a parent, such as an order or a patient, from a dimension, such as a store or a product.

New data brings new parents, but the same values of a dimension. A parent shows itself by fixing the target or
other columns, above all with few rows.
"""

from collections.abc import Collection, Mapping, Sequence

from sqlmine.columns.class_counts import ClassCounts
from sqlmine.columns.grouping import Grouper, Grouping
from sqlmine.columns.summaries import Summary

FIXED = 0.7
"""A group all but fixes a column whose intraclass correlation is at least this."""
FIXES_TARGET = 0.9
SEVERAL = 2
FEW_ROWS = 10
"""Up to this many rows a value, fixing several columns makes a parent. Up to twice as many, most do."""
NEARLY_ONE_TO_ONE = 0.9
MOST_CANDIDATES = 12


def find_parents(
    grouper: Grouper,
    columns: Sequence[Summary],
    unjoined: Collection[str],
    candidates: Mapping[str, ClassCounts],
    amounts: Collection[str],
    named: Collection[str],
) -> list[str]:
    """Those of the `candidates` that name parents, in table order.

    `unjoined` are the columns that no join added. `amounts` are candidates that may only describe a parent.
    `named` are declared or named as identifiers, which decides where the target does not depend on them.
    """
    by_name = {column.name: column for column in columns}
    finest = sorted(candidates, key=lambda name: (name in amounts, -candidates[name].values))
    unrelated = (name for name in named if not candidates[name].capped.values_matter)
    parents = {name for name in unrelated if candidates[name].rows <= FEW_ROWS * candidates[name].values}
    described: set[str] = set()
    for name in finest[:MOST_CANDIDATES]:
        counts = candidates[name]
        column = by_name[name]
        size = counts.rows / counts.values
        target = counts.capped
        if (name in amounts and name in described) or not (size <= FEW_ROWS or target.values_matter):
            continue
        others = [
            other for other in columns if other is not column and not _may_be_another_name(other, column)
        ]
        correlations = grouper.correlations(Grouping.of(column), others, counts.cap)
        fixed = {other for other, correlation in correlations.items() if correlation >= FIXED}
        unjoined_others = [other for other in correlations if other in unjoined]
        fixes_target = target.values_matter and target.correlation >= FIXES_TARGET
        few_rows_fix_target = fixes_target and size <= 2 * FEW_ROWS
        fixes_several = len(fixed) >= SEVERAL and (fixes_target or size <= FEW_ROWS)
        majority = max(SEVERAL, (len(unjoined_others) + 1) / 2)
        fixes_most = size <= 2 * FEW_ROWS and len(fixed.intersection(unjoined)) >= majority
        if few_rows_fix_target or fixes_several or fixes_most:
            parents.add(name)
            described |= fixed
    return [name for name in by_name if name in parents]


def _may_be_another_name(other: Summary, column: Summary) -> bool:
    fewer, more = sorted((other.groups, column.groups))
    return other.type.is_text and fewer >= NEARLY_ONE_TO_ONE * more
