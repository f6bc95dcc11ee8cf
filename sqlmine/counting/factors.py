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
    chain = []
    if series and not totals.is_ratio and series.calendar.is_scheduled:
        noun, ticks = series.calendar.noun, np.array(list(map(len, series.calendar.ticks)), float)
        chain += [_Total(FactorKind.TICKS, f"active {noun}s", noun, ticks)] if ticks[0] != ticks[1] else []
    if series and (weekdays := _weekday_mix(series)) is not None:
        ticks = chain[0].values if chain else totals.whole("denominators") if totals.is_ratio else np.ones(2)
        chain.append(
            _Total(FactorKind.WEEKDAYS, "mix of weekdays", "like day" if chain else "", ticks * weekdays)
        )
    if not totals.is_ratio and cases and not totals.parted.objective.metric.counts_distinct:
        noun = _noun_of(cases.name)
        chain.append(_Total(FactorKind.CASES, f"{noun}s", noun, _distinct_values(totals, cases)))
    elif not (totals.is_ratio or are_totals):
        chain.append(_Total(FactorKind.CASES, "rows", "row", totals.whole(ROWS)))
    return _factors(totals, columns, chain, slice(None))


def segment_factors(totals: SideTotals, columns: FactorColumns, part: int) -> tuple[Factor, ...]:
    """The factors of the metric within one segment."""
    chain = [] if totals.is_ratio else [_Total(FactorKind.CASES, "rows", "row", totals.rows[part])]
    return _factors(totals, columns, chain, slice(part, part + 1))


def _factors(
    totals: SideTotals, columns: FactorColumns, chain: Sequence[_Total], parts: slice
) -> tuple[Factor, ...]:
    """Go on from a chain to the units and the amount, and part the change by the log-mean Divisia index.

    There are none unless the metric keeps its sign, and has several.
    """
    metric = totals.parted.objective.metric
    numerators, denominators = (sums[parts].sum(axis=0) for sums in (totals.numerators, totals.denominators))
    start = _Total(FactorKind.CASES, "", "", np.ones(2))
    if metric.denominator:
        noun = _noun_of(metric.denominator.distinct) if metric.denominator.distinct else "row"
        start = start._replace(noun=noun if columns.units else "", values=denominators)
    links = [start, *chain]
    if columns.units:
        links.append(_Total(FactorKind.UNITS, "units", "unit", totals.tally["units"][parts].sum(axis=0)))
    links = [link for link in links if (link.values > 0).all()]
    if metric.numerator.distinct or not np.array_equal(numerators, links[-1].values if links else []):
        name = f"{_noun_of(metric.numerator.distinct)}s" if metric.numerator.distinct else columns.amount
        links.append(
            _Total(
                FactorKind.AMOUNT,
                metric.text if totals.is_ratio and not columns.units else name,
                "",
                numerators,
            )
        )
    if len(links) < 3 or links[0] is not start or np.sign(numerators).prod() <= 0:
        return ()
    before, after = map(rounded, numerators / start.values)
    log_mean = before if math.isclose(before, after) else (after - before) / math.log(after / before)
    factors: list[Factor] = []
    for per, total in pairwise(links):
        then, now = map(rounded, total.values / per.values)
        contribution = rounded(log_mean * math.log(now / then))
        if total is links[-1]:
            contribution = after - before - sum(factor.contribution for factor in factors)
        name = (
            f"{total.name} per {per.noun}"
            if per.noun and total.kind is not FactorKind.WEEKDAYS
            else total.name
        )
        is_price = per.kind is FactorKind.UNITS and columns.price
        factors.append(Factor("price" if is_price else name, total.kind, total.noun, then, now, contribution))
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
