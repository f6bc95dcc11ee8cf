"""Dates and amounts that lie far from all the others: in the year 2121, aged 250, or infinite."""

import math
from collections.abc import Iterator
from functools import partial

from sqlmine.checks.amounts import EXTREME, FEWEST_BINS
from sqlmine.checks.conditions import Operand
from sqlmine.checks.magnitudes import Magnitudes
from sqlmine.checks.suspicions import OddValues
from sqlmine.checks.table import CheckedTable
from sqlmine.columns.summaries import Summary, read_value, value_sql
from sqlmine.model.checks import Fault


def far_values(table: CheckedTable, column: Summary, position: str) -> Iterator[OddValues]:
    """Find the values that are several times as far from the median as any other.

    `position` is the column as a double, without the values that are odd already.
    """
    rows = table.over(column)
    if column.extent and any(math.isinf(end.position) for end in column.extent) and column.type.is_float:
        yield OddValues(Fault.EXTREME, f"an infinite {column.name}", lambda cell: cell.among(["inf", "-inf"]))
    [median] = table.engine.row(f"SELECT median({position}) FROM {rows} WHERE isfinite({position})")
    if median is None:
        return
    distances = Magnitudes.of(table.engine, f"{position} - {table.engine.dialect.double(median)}", rows)
    sides = [(distances.positive, distances.negative, 1), (distances.negative, distances.positive, -1)]
    for bins, opposite, sign in sides:
        start = bins.detached() if len(bins.rows) >= FEWEST_BINS else None
        if start is None:
            continue
        reach = max(bins.last[start - 1], opposite.quantile(0.9) if opposite.total else 0)
        if bins.first[start] >= EXTREME * reach:
            is_far = f"{sign} * ({position} - {median}) > {2 * reach}"
            nearest = f"{'MIN' if sign > 0 else 'MAX'}({column.field.sql})"
            spelt = value_sql(table.engine.dialect, nearest, column.type)
            bound = read_value(column.type, *table.engine.row(f"SELECT {spelt} FROM {rows} WHERE {is_far}"))
            words = ("after", "before") if column.type.is_moment else ("above", "below")
            trait = f"{column.name} far {words[sign < 0]} all the others"
            yield OddValues(Fault.EXTREME, trait, partial(_is_beyond, ">=" if sign > 0 else "<=", bound.text))


def _is_beyond(operator: str, bound: str, cell: Operand) -> str:
    return cell.compared(operator, bound)
