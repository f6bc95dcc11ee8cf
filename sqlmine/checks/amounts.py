"""Amounts with a rare sign, a zero that no measurement gives, or a size that sets them apart."""

import math
from collections.abc import Iterator
from decimal import Decimal

from sqlmine.base import naming
from sqlmine.checks.conditions import Operand
from sqlmine.checks.magnitudes import FEWEST_ROWS, RARE, Bins, Magnitudes
from sqlmine.checks.suspicions import OddValues
from sqlmine.columns.summaries import Summary
from sqlmine.data.cuts import roundest
from sqlmine.model.checks import Fault

UNITS = (10, 100, 1000, 10_000, 1_000_000)
MANY_ROWS = 8
"""So many amounts show a spread of their own."""
SPREADS_AWAY = 3
EXTREME = 5
"""Amounts that share no unit must be this many times the next."""
FEWEST_BINS = 10
"""With fewer different sizes, a column holds steps or categories."""


def odd_amounts(column: Summary, magnitudes: Magnitudes) -> Iterator[OddValues]:
    """Find the odd values of a column of amounts, from their magnitudes."""
    name = column.name
    signs = ((magnitudes, "negative", "<"), (magnitudes.mirrored(), "positive", ">"))
    is_one_sided = not (magnitudes.negative.total and magnitudes.positive.total)
    for signed, sign, operator in signs:
        if signed.has_few_negatives(RARE) and not (signed.may_be_tail() or naming.names_signed(name)):
            is_one_sided = True
            yield _compared(Fault.SIGN, f"a {sign} {name}", operator, "0")
    is_negative = magnitudes.negative.total > magnitudes.positive.total
    bins = magnitudes.negative if is_negative else magnitudes.positive
    if is_one_sided and _has_odd_zeros(name, magnitudes.zeros, bins):
        yield _compared(Fault.ZERO, f"0 as {name}", "=", "0")
    if len(bins.rows) >= FEWEST_BINS:
        for outwards in (bins, bins[::-1]) if is_one_sided else (bins,):
            yield from _detached(name, outwards, is_negative=is_negative)


def _compared(kind: Fault, trait: str, operator: str, number: str) -> OddValues:
    return OddValues(kind, trait, lambda cell: cell.compared(operator, number))


def _has_odd_zeros(name: str, zeros: int, others: Bins) -> bool:
    """Whether a few zeros are prices, or lie well beyond the reach of the other numbers."""
    if not 0 < zeros <= RARE * (zeros + others.total) or others.total < FEWEST_ROWS:
        return False
    least, quartile = others.quantile(0.01), others.quantile(0.25)
    is_apart = len(others.rows) >= FEWEST_BINS and least > max(1.5 * (quartile - least), 1)
    return is_apart or naming.names_price(name)


def _detached(name: str, bins: Bins, *, is_negative: bool) -> Iterator[OddValues]:
    """The amounts at the end of the bins, if they are off by a unit or far from all the others."""
    start = bins.detached()
    if start is None:
        return
    usual, apart = bins[:start], bins[start:]
    small, large = sorted((usual.last[-1], apart.first[0]))
    is_high = apart.first[0] > usual.last[-1]
    unit = _unit(usual, apart, large / small)
    if unit is None and not (is_high and large >= EXTREME * small):
        return
    size = roundest(Decimal(small * 1.001), Decimal(large * 0.999))
    bound = format(-size if is_negative else size, "f")
    operator = ">" if is_high != is_negative else "<"
    where = f"{name} {'above' if operator == '>' else 'below'} {Decimal(bound):,f}"

    def is_apart(cell: Operand) -> str:
        beyond = f"{cell.value if operator == '>' else cell.sql} {operator} {bound}"
        return beyond if is_high else f"{beyond} AND {cell.sql} {'<' if is_negative else '>'} 0"

    if unit is None:
        yield OddValues(
            Fault.EXTREME, f"{where}, at least {math.floor(large / small):,} times any other", is_apart
        )
    else:
        yield OddValues(
            Fault.UNIT, f"{where}, about {unit:,} times too {'large' if is_high else 'small'}", is_apart
        )


def _unit(usual: Bins, apart: Bins, gap: float) -> int | None:
    """The factor by which the amounts that lie apart are a copy of the usual ones, if there is one."""
    shift = abs(math.log(apart.quantile(0.5) / usual.quantile(0.5)))
    unit = min(UNITS, key=lambda factor: abs(shift - math.log(factor)))
    is_close = abs(shift - math.log(unit)) <= 0.15 + usual.spread * min(3 / math.sqrt(apart.total), 2)
    # The usual amounts must be too close together to reach as far by themselves.
    if shift < SPREADS_AWAY * usual.spread:
        return None
    if apart.total < MANY_ROWS:
        # One amount shows its unit only where the usual ones span less than a factor of ten.
        is_narrow = abs(math.log(usual.quantile(0.01) / usual.quantile(0.99))) < math.log(10)
        least_gap = math.sqrt(unit) if apart.first[0] > usual.last[-1] else max(unit / 4, EXTREME)
        return unit if is_close and is_narrow and gap >= least_gap else None
    is_as_varied = len(apart.rows) > 2 and apart.spread >= usual.spread / 2
    return unit if is_as_varied and (is_close or gap >= EXTREME) else None
