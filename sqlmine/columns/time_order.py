"""Whether the target moves with time, so that neighbouring rows vouch for each other."""

from collections.abc import Iterator
from dataclasses import replace

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import CLASS_RATES_LEVEL
from sqlmine.base.stats import is_significant, rising_fit
from sqlmine.columns.class_counts import FEWEST_GROUPS, ClassCounts
from sqlmine.columns.clustering import Clustering
from sqlmine.columns.grouping import Grouping

FEWEST_STEPS = 5
PERIODS = tuple(FEWEST_STEPS * 2**doublings for doublings in range(6))
LEAST_SHARE = 0.05
"""Time matters once it makes up this share of the target's variance."""


def moves(steps: ClassCounts, *, beyond_trend: bool, level: float = CLASS_RATES_LEVEL) -> bool:
    """Whether the class rates change in long runs, by more than single steps explain.

    With `beyond_trend`, they must both rise and fall. Rates that go one way may be the effect of a trait.
    """
    are_few = len(steps.counts) < FEWEST_GROUPS
    if len(steps.counts) < FEWEST_STEPS or (beyond_trend and are_few):
        return False
    steps = steps.capped
    # A few steps, such as years, are too few to be held out as groups, so each is a run.
    inflation = 1 if are_few else 1 + (steps.mean_size - 1) * steps.local_correlation
    mean = steps.counts.sum(axis=0) / steps.sizes.sum()
    variance = 1 - float(mean @ mean)
    if variance <= 0:
        return False
    squares_of = _off_trend if beyond_trend else _off_mean
    for periods in _periods(steps):
        rates = periods.counts / periods.sizes[:, None]
        freedom = len(periods.counts) - 1
        squares = sum(squares_of(class_rates, periods.sizes) for class_rates in rates.T) / variance
        matters = squares - freedom * inflation >= LEAST_SHARE * steps.sizes.sum()
        if matters and is_significant(squares / inflation, freedom, level):
            return True
    return False


def period_clustering(axis: Grouping, steps: ClassCounts) -> Clustering | None:
    """The target's clustering in the periods where it costs the most evidence, if it clusters in any."""
    clusterings = []
    for periods in _periods(steps.capped):
        if periods.values_matter:
            arms = " ".join(
                f"WHEN {axis.field.sql} <= {end} THEN {period}" for period, end in enumerate(periods.keys)
            )
            grouping = Grouping(replace(axis.field, sql=f"CASE {arms} END"), axis.reads, len(periods.keys))
            # Neighbouring periods are not independent of each other either.
            size = float(periods.sizes.mean()) * (1 + 2 * min(max(periods.neighbour_correlation, 0), 1))
            clusterings.append(Clustering(grouping, len(periods.keys), size, periods.correlation, steps.rows))
    return max(clusterings, key=Clustering.design_effect, default=None)


def _periods(steps: ClassCounts) -> Iterator[ClassCounts]:
    return (
        steps.blocks(count) for count in PERIODS if count == FEWEST_STEPS or 2 * count <= len(steps.counts)
    )


def _off_mean(rates: Floats, sizes: Floats) -> float:
    """The weighted squares around the mean."""
    return float(sizes @ (rates - sizes @ rates / sizes.sum()) ** 2)


def _off_trend(rates: Floats, sizes: Floats) -> float:
    """The weighted squares that the best monotone fit leaves."""
    return min(float(sizes @ (signed - rising_fit(signed, sizes)) ** 2) for signed in (rates, -rates))
