"""The factors that multiply to a metric, such as days, orders a day, units an order and price."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.counting.comparisons import SideTotals
from sqlmine.counting.series import Series
from sqlmine.data.tally import ROWS, rounded
from sqlmine.engines.steps import Steps
from sqlmine.model.diffs import Factor, FactorKind
from sqlmine.objectives.change.factors import FactorColumns
from sqlmine.source.snapshot import Field

NOTICED_WEEKDAYS = 0.1
"""The mix of weekdays is a factor if it makes this share of the change."""


class _Total(NamedTuple):
    """A link in a chain of totals, each of which is divided by the one before."""

    kind: FactorKind
    name: str
    noun: str
    """What one of it is."""
    values: Floats


def whole_factors(
    totals: SideTotals,
    columns: FactorColumns,
    series: Series | None,
    cases: Field | None,
    *,
    are_totals: bool,
) -> tuple[Factor, ...]:
    """The factors of the whole metric. `cases` names orders or customers; without it, rows are counted."""
    chain = _calendar_chain(totals, series) if series else []
    if not totals.is_ratio and cases and not totals.parted.objective.metric.counts_distinct:
        noun = _noun_of(cases.name)
        chain.append(_Total(FactorKind.CASES, naming.plural(noun), noun, _distinct_values(totals, cases)))
    elif not (totals.is_ratio or are_totals):
        chain.append(_Total(FactorKind.ROWS, "rows", "row", totals.whole(ROWS)))
    return _factors(_whole_chain(totals, columns, chain, slice(None)))


def segment_factors(totals: SideTotals, columns: FactorColumns, part: int) -> tuple[Factor, ...]:
    """The factors of the metric within one segment."""
    chain = [] if totals.is_ratio else [_Total(FactorKind.ROWS, "rows", "row", totals.rows[part])]
    return _factors(_whole_chain(totals, columns, chain, slice(part, part + 1)))


def _calendar_chain(totals: SideTotals, series: Series) -> list[_Total]:
    """The periods' ticks if their numbers differ, and then what their mix of weekdays makes them worth."""
    calendar = series.calendar
    ticks = np.array(list(map(len, calendar.ticks)), float)
    chain = []
    so_far = totals.whole("denominators") if totals.is_ratio else np.ones(2)
    if not totals.is_ratio and calendar.has_unequal_ticks:
        chain.append(_Total(FactorKind.TICKS, f"active {naming.plural(calendar.noun)}", calendar.noun, ticks))
        so_far = ticks
    if (mix := _weekday_mix(series)) is not None:
        chain.append(
            _Total(FactorKind.WEEKDAYS, "mix of weekdays", "average day" if chain else "", so_far * mix)
        )
    return chain


def _whole_chain(
    totals: SideTotals, columns: FactorColumns, middle: Sequence[_Total], parts: slice
) -> list[_Total]:
    """The chain of some parts: any denominator, the `middle`, any quantity, and the numerator."""
    metric = totals.parted.objective.metric
    numerator, denominator = metric.aggregates
    first = _Total(FactorKind.ROWS, "", "", np.ones(2))
    last = _Total(FactorKind.AMOUNT, columns.amount, "", totals.numerators[parts].sum(axis=0))
    if numerator.distinct:
        last = last._replace(name=naming.plural(_noun_of(numerator.distinct)))
    if totals.is_ratio:
        first = first._replace(values=totals.denominators[parts].sum(axis=0))
        if columns.quantity:
            first = first._replace(noun=_noun_of(denominator.distinct) if denominator.distinct else "row")
        else:
            last = last._replace(name="the metric, with like weekdays")
    chain = [first, *(total for total in middle if (total.values > 0).all())]
    if columns.quantity and ((quantities := totals.tally["quantities"][parts].sum(axis=0)) > 0).all():
        # A price needs no "per unit".
        chain.append(_Total(FactorKind.UNITS, "units", "" if columns.price else "unit", quantities))
        last = last._replace(name="price") if columns.price else last
    is_counted_already = not numerator.distinct and np.array_equal(last.values, chain[-1].values)
    return chain if is_counted_already else [*chain, last]


def _factors(chain: Sequence[_Total]) -> tuple[Factor, ...]:
    """Divide each total by the one before, and part the change by the log-mean Divisia index.

    Empty if the metric changes its sign, or has under two factors.
    """
    first, last = chain[0], chain[-1]
    if len(chain) < 3 or (first.values <= 0).any() or np.sign(last.values).prod() <= 0:
        return ()
    before, after = map(rounded, last.values / first.values)
    log_mean = before if math.isclose(before, after) else (after - before) / math.log(after / before)
    factors: list[Factor] = []
    for per, total in pairwise(chain):
        then, now = map(rounded, total.values / per.values)
        contribution = rounded(log_mean * math.log(now / then))
        if total is last:
            contribution = after - before - sum(factor.contribution for factor in factors)
        is_per_one = per.noun and total.kind is not FactorKind.WEEKDAYS
        name = f"{total.name} per {per.noun}" if is_per_one else total.name
        factors.append(Factor(name, total.kind, total.noun, then, now, contribution))
    return tuple(factors)


def _weekday_mix(series: Series) -> Floats | None:
    """By what factor each period's mix of weekdays has raised its metric, if that matters to the change."""
    metrics, with_like_weekdays = series.in_periods, series.with_like_weekdays
    if not ((metrics > 0).all() and (with_like_weekdays > 0).all()):
        return None
    mix: Floats = metrics / with_like_weekdays
    [moved], [whole_move] = abs(np.diff(np.log([mix, metrics])))
    return mix if moved > max(NOTICED_WEEKDAYS * whole_move, 1e-9) else None


def _distinct_values(totals: SideTotals, field: Field) -> Floats:
    steps = Steps()
    rows = totals.parted.step(steps, [field])
    counts = totals.parted.snapshot.engine.rows(
        steps.query(
            f"SELECT side, COUNT(DISTINCT {field.sql})",
            f"FROM {rows} WHERE side IS NOT NULL",
            "GROUP BY side",
        )
    )
    return np.array([count for _, count in sorted(counts)], float)


def _noun_of(name: str) -> str:
    """What a column names, such as `order` for `Order ID`."""
    words = [word for word in naming.words(name) if word not in naming.IDENTIFIER_ENDINGS]
    return " ".join(words) or "case"
