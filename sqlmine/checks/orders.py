"""An order between two columns that nearly always holds, such as shipped after ordered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.checks.conditions import Operand
from sqlmine.checks.magnitudes import Magnitudes
from sqlmine.checks.suspicions import Suspicion, shown
from sqlmine.checks.table import CheckedTable, count_where
from sqlmine.checks.values import ColumnFaults, holds_amounts
from sqlmine.columns.summaries import read_value, value_sql
from sqlmine.model.checks import Fault

SAMPLE_ROWS = 2000
MOST_BROKEN, MOST_BROKEN_UNNAMED = 0.03, 0.005
"""The share of the rows that may break an order: of dates or of bounds, and of any other two amounts."""
LEAST_BY_CHANCE = 0.15
"""An order of two amounts says something only if this share of shuffled rows would break it."""
MOST_PAIRS = 200
MOSTLY = 0.8
"""An order is not listed if this share of the rows that break it break an earlier one too."""

Pair = tuple[ColumnFaults, ColumnFaults]
"""The column that is nearly always the lesser, and the other."""


def broken_orders(table: CheckedTable, columns: Sequence[ColumnFaults]) -> Iterator[Suspicion]:
    """Find the rows in which two dates or amounts are the wrong way round."""
    ordered = [faults for faults in columns if faults.column.type.is_moment or holds_amounts(faults.column)]
    pairs = _likely_pairs(table, ordered)[:MOST_PAIRS] if len(ordered) > 1 else []
    counts = _counts(table, [_is_broken(table, pair) for pair in pairs])
    broken = [
        (pair, rows) for pair, rows in zip(pairs, counts, strict=True) if rows and _is_sharp(table, pair)
    ]
    times_broken = Counter(faults.column.name for pair, _ in broken for faults in pair)
    listed: list[str] = []
    for pair, rows in sorted(broken, key=lambda counted: -counted[1]):
        is_broken = _is_broken(table, pair)
        if not listed or _counts(table, [f"{is_broken} AND ({' OR '.join(listed)})"])[0] < MOSTLY * rows:
            listed.append(is_broken)
            blamed = max(reversed(pair), key=lambda faults: times_broken[faults.column.name])
            yield _suspicion(table, pair, blamed.column.name)


def _likely_pairs(table: CheckedTable, columns: Sequence[ColumnFaults]) -> list[Pair]:
    """The pairs whose order a sample does not refute: dates first, and then the most surprising."""
    positions = ", ".join(faults.sound_position for faults in columns)
    rows = table.engine.rows(
        f"SELECT {positions} FROM (SELECT DISTINCT * FROM {table.sample(SAMPLE_ROWS)}) ORDER BY ALL"
    )
    values = np.array(rows, float).reshape(-1, len(columns)).T
    shuffled = values[:, np.random.default_rng(0).permutation(len(rows))]
    surprises = {}
    for low, high in permutations(range(len(columns)), 2):
        lesser, greater = columns[low].column, columns[high].column
        broken, kept = (values[high] < values[low]).sum(), (values[high] > values[low]).sum()
        if not (kept and broken <= 2 * MOST_BROKEN * kept and lesser.type.compares_with(greater.type)):
            continue
        by_chance = (shuffled[high] < values[low]).sum() / max(
            (~np.isnan(shuffled[high] + values[low])).sum(), 1
        )
        # To miss a due date is late, not wrong.
        if lesser.type.is_moment and naming.names_plan(lesser.name) >= naming.names_plan(greater.name):
            surprises[low, high] = 1.0
        elif lesser.type.is_number and by_chance >= LEAST_BY_CHANCE:
            surprises[low, high] = by_chance
    return [
        (columns[low], columns[high]) for low, high in sorted(surprises, key=lambda pair: -surprises[pair])
    ]


def _counts(table: CheckedTable, conditions: Sequence[str]) -> list[int]:
    return count_where(table.engine, table.over(*table.columns), conditions)


def _is_sharp(table: CheckedTable, pair: Pair) -> bool:
    """Whether few rows break the order, and they are not just the tail of the differences."""
    lesser, greater = pair
    difference = f"{greater.sound_position} - {lesser.sound_position}"
    if _compares_days(lesser.column.type, greater.column.type):
        difference = f"floor({greater.sound_position} / 86400) - floor({lesser.sound_position} / 86400)"
    differences = Magnitudes.of(table.engine, difference, table.over(lesser.column, greater.column))
    is_expected = lesser.column.type.is_moment or naming.names_bounds(lesser.column.name, greater.column.name)
    if not differences.has_few_negatives(MOST_BROKEN if is_expected else MOST_BROKEN_UNNAMED):
        return False
    is_far = lesser.column.type.is_moment and not differences.tail_reaches_zero()
    return is_far or not differences.may_be_tail()


def _compares_days(first: ValueType, second: ValueType) -> bool:
    """A date has no time of day, so it is neither before nor after the times of that day."""
    return first is not second and ValueType.DATE in (first, second)


def _condition(pair: Pair, lesser: Operand, greater: Operand) -> str:
    low, high = lesser.value, greater.sql
    if _compares_days(lesser.type, greater.type):
        low, high = map(lesser.dialect.day, (low, high))
    odd = (faults.odd_sql(cell) for faults, cell in zip(pair, (lesser, greater), strict=True) if faults.found)
    return " AND ".join([f"{high} < {low}", *(f"NOT ({test})" for test in odd)])


def _is_broken(table: CheckedTable, pair: Pair) -> str:
    return _condition(pair, *(table.here(faults.column) for faults in pair))


def _suspicion(table: CheckedTable, pair: Pair, blamed: str) -> Suspicion:
    lesser, greater = columns = [faults.column for faults in pair]
    spelt = ", ".join(value_sql(table.engine.dialect, column.field.sql, column.type) for column in columns)
    row = table.engine.row(
        f"SELECT {spelt} FROM {table.over(*columns)} WHERE {_is_broken(table, pair)} ORDER BY ALL LIMIT 1"
    )
    low, high = (
        f"{column.name} {shown(read_value(column.type, *cells).text, column.type)}"
        for column, cells in zip(columns, (row[:2], row[2:]), strict=True)
    )
    trait = f"{greater.name} {'before' if lesser.type.is_moment else 'below'} {lesser.name}"
    condition = _condition(pair, table.at_source(lesser), table.at_source(greater))
    return Suspicion(Fault.ORDER, blamed, trait, f"{high}, {low}", condition)
