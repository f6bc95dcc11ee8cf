"""Telling rows that were marked for having left from rows that leave at a steady rate."""

import numpy as np
import pytest

from sqlmine.columns.hindsight import POWER
from sqlmine.columns.stopping import Timelines, fading_groups

EDGES = np.array([0, 15, 25, 41, 69, 116, 195, 327, 548])


def stops(rates, lifetimes, is_marked, draw):
    """Whether the marked rows, or the others, seem to stop. All rows start at the oldest edge."""
    days_alive = np.diff(np.maximum(EDGES, (EDGES[-1] - lifetimes)[:, None]))
    events = draw.poisson(rates[:, None] * days_alive)
    groups = [events[is_marked], events[~is_marked]]
    timelines = Timelines(
        np.array([[group.sum(axis=0)] for group in groups], float),
        np.array([(group.sum(axis=1) ** 2).sum() for group in groups], float),
    )
    fading = fading_groups(timelines, timelines, (EDGES[1:] + EDGES[:-1]) / 2)
    return any((group.power or 0) >= POWER for group in fading)


@pytest.mark.parametrize(("rows", "spread"), [(200, 0), (600, 0), (600, 1), (5000, 2)])
def test_a_state_stops_and_a_trait_does_not(rows, spread):
    states = traits = 0
    for seed in range(50):
        draw = np.random.default_rng(seed)
        rates, on_trial = draw.lognormal(0, spread, rows) / 30, draw.random(rows) < 0.3
        lifetimes = draw.exponential(np.where(on_trial, 250, 2000))
        states += stops(rates, lifetimes, lifetimes < EDGES[-1], draw)
        traits += stops(rates, lifetimes, on_trial, draw)
    assert states >= 40
    assert traits <= 2


def test_one_large_customer_who_leaves_makes_no_state():
    rates, lifetimes = np.array([5.0, *[0.03] * 300]), np.array([400, *[1000] * 300])
    assert not stops(rates, lifetimes, np.arange(301) < 3, np.random.default_rng(0))
