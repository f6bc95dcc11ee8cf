"""The largest gains and losses among the values of a column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.significance import SCORE_STANDARD_ERRORS
from sqlmine.columns.summaries import read_value, value_sql
from sqlmine.counting.changes import Contributions
from sqlmine.data.tally import ROWS, rounded
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.model.conditions import Condition, unmatched_by
from sqlmine.model.diffs import ValueChange
from sqlmine.source.snapshot import Field

MOST_FETCHED = 1000
FEW_VALUES = 50
"""Among more, many values are in one period only, which would pass for a shift in the mix."""
TRIFLE = 0.1
"""The largest move against the others gets a line if it is this share of the largest of all."""


@dataclass(frozen=True, eq=False)
class _Value:
    """The sums of one value, or of one that has several names. NULL has none."""

    names: tuple[str, ...]
    sums: Floats
    """Shape (4, periods): rows, numerators, denominators, and the rows' squared contributions."""


class LineChance(NamedTuple):
    """How far chance moves the contribution of some rows."""

    own: float
    """So many times its standard error in unrelated rows."""
    shared: float
    """And its share of this, by which chance moves all rows together."""


def breakdown(
    contributions: Contributions,
    field: Field,
    most_lines: int,
    chance: LineChance,
    new_names: Mapping[str, str],
) -> Iterator[ValueChange]:
    """A line for each value that contributes most, those with the change first, and one for any others.

    `new_names` has the values that were renamed.
    """
    totals = contributions.totals
    snapshot = totals.parted.snapshot
    dialect = snapshot.engine.dialect
    values = _merged(_largest_values(contributions, field), new_names)
    whole = np.array([totals.whole(term) for term in (ROWS, "numerators", "denominators")])
    shown = _shown(values, contributions, whole, most_lines)
    # The largest of many values is further from zero by chance alone.
    own = chance.own * max(math.sqrt(2 * math.log(len(values) or 1)) / SCORE_STANDARD_ERRORS, 1)
    lines = []
    for value in shown:
        test = Condition(field.name, field.type, matches_null=not value.names, among=value.names)
        rows, numerators, denominators, squares = value.sums
        contribution = contributions.of(numerators, denominators)
        size = abs(denominators if totals.is_ratio else numerators).sum() / (
            totals.whole("magnitudes").sum() or 1
        )
        reach = math.hypot(own * math.sqrt(squares.sum()), chance.shared * size)
        lines.append(
            ValueChange(
                field.name,
                ", now ".join(value.names) if value.names else None,
                test.sql(dialect),
                *contributions.metrics(numerators, denominators),
                int(rows[0]),
                int(rows[1]),
                contribution,
                mix=contributions.mix(numerators, denominators),
                is_real=bool(abs(contribution) > reach),
            )
        )
    yield from lines
    shown_sums = sum(value.sums[:3] for value in shown)
    rows, numerators, denominators = whole - shown_sums
    if rows.any():
        yield ValueChange(
            field.name,
            None,
            unmatched_by(line.condition_sql for line in lines) if lines else "1 = 1",
            *contributions.metrics(numerators, denominators),
            int(rows[0]),
            int(rows[1]),
            rounded(contributions.change - sum(line.contribution for line in lines)),
            mix=_other_mix(
                contributions, [value for value in values if value not in shown], whole - shown_sums
            ),
            is_real=None,
        )


def _shown(values: Sequence[_Value], contributions: Contributions, whole: Floats, most: int) -> list[_Value]:
    """The largest contributions, with the largest the other way, and any value that is most of the metric."""

    def contribution(value: _Value) -> float:
        return contributions.of(*value.sums[1:3])

    direction = math.copysign(1, contributions.change)
    ranked = sorted(values, key=lambda value: (-abs(contribution(value)), value.names))
    has_all = sum(value.sums[0].sum() for value in values) == whole[0].sum()
    shown = ranked if has_all and len(ranked) <= most + 1 else ranked[:most]
    if len(shown) < len(ranked):
        largest = contribution(ranked[0])
        against = [value for value in ranked if contribution(value) * largest < -TRIFLE * largest**2][:1]
        dominant = [value for value in ranked if 2 * value.sums[0].sum() > whole[0].sum()]
        shown = list(dict.fromkeys([ranked[0], *against, *dominant, *shown]))[:most]
    return sorted(shown, key=lambda value: (-direction * contribution(value), value.names))


def _other_mix(contributions: Contributions, others: Sequence[_Value], sums: Floats) -> float | None:
    """The mix of the values without a line: the sum of theirs, or that of their `sums` if many."""
    if len(others) > FEW_VALUES or not contributions.totals.is_ratio:
        return contributions.mix(*sums[1:])
    return rounded(sum(contributions.mix(*value.sums[1:3]) or 0 for value in others))


def _merged(values: Sequence[_Value], new_names: Mapping[str, str]) -> list[_Value]:
    by_names = {value.names: value for value in values}
    for old, new in new_names.items():
        if {(old,), (new,)} <= by_names.keys():
            earlier, later = by_names.pop((old,)), by_names.pop((new,))
            by_names[old, new] = replace(earlier, names=(old, new), sums=earlier.sums + later.sums)
    return list(by_names.values())


def _largest_values(contributions: Contributions, field: Field) -> list[_Value]:
    parted = replace(contributions.totals.parted, paths=())
    engine = parted.snapshot.engine
    dialect = engine.dialect
    steps = Steps()
    columns = {"v": field.sql, "side": "side", "n": "n", "d": "d", "c": contributions.sql(dialect)}
    rows = steps.add(
        "contributing", *select_lines(columns, f"{parted.step(steps, [field])} WHERE side IS NOT NULL")
    )
    sums = {
        f"{name}_{side}": f"SUM(CASE WHEN side = {side} THEN {term} ELSE 0 END)"
        for name, term in {"rows": "1", "n": "n", "d": "d", "cc": "c * c"}.items()
        for side in (0, 1)
    }
    largest = steps.add(
        "largest",
        *select_lines({"v": "v", **sums}, rows),
        "GROUP BY v",
        f"ORDER BY ABS(SUM(c)) DESC, {dialect.sortable('v', field.type)}",
        f"LIMIT {MOST_FETCHED}",
    )
    query = steps.query(f"SELECT {value_sql(dialect, 'v', field.type)}, {', '.join(sums)}", f"FROM {largest}")
    return [
        _Value(
            () if text is None else (read_value(field.type, text, position).text,),
            np.array(totals, float).reshape(4, 2),
        )
        for text, position, *totals in engine.rows(query)
        if len(text or "") <= MAX_VALUE_LENGTH
    ]
