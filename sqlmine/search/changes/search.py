"""Finding the segments that changed otherwise than the other rows.

Each round takes the best conjunction, in any aspect, among the rows that are left.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.base.arrays import Mask
from sqlmine.base.significance import FURTHER_TEST_NATS
from sqlmine.data.subsets import Subset
from sqlmine.objectives.change.contrasts import MixContrast, ShiftContrast
from sqlmine.observer import Progress
from sqlmine.search.changes.cells import FEWEST_FREE_CELLS
from sqlmine.search.changes.judging import Judge
from sqlmine.search.changes.leads import Lead, Way
from sqlmine.search.changes.simpler import with_single_values, without_carve_outs, without_trimmings
from sqlmine.search.comparisons.screening import best_segment
from sqlmine.search.segments.beam import BeamSettings
from sqlmine.search.segments.merit import Brevity, Price, Prices

MOST_ROUNDS = 5
SETTINGS = BeamSettings(
    max_tests=4, width=6, caution=0, brevity=Brevity(0.94, 0.8), fewest_rows=10, most_in_opposite=1 / 2
)
AGAINST = 0.5
"""A lead that pushes the metric against its change is worth this share of one that pushes with it."""
MAIN_SHARE = 0.1
"""The main cause explains at least this share of the change."""
LEAST_SHARE = 0.03
"""Any other explains at least this share of what the main cause does."""


class ChangeSearch:
    """The search for the segments that explain a change between two periods."""

    def __init__(self, judge: Judge, progress: Progress) -> None:
        self._judge = judge
        self._gridded = judge.gridded
        self._change = judge.stakes.change
        self._progress = progress
        self._settings = SETTINGS if judge.design.units is None else replace(SETTINGS, fewest_rows=1)
        self._no_design_effects = np.ones(max(self._gridded.grid) + 1)
        self._prices = Prices(self._gridded.grid, self._no_design_effects, SETTINGS.brevity)

    def leads(self) -> list[Lead]:
        """The real leads, if they explain enough, or else the likeliest one."""
        tried = self._rounds()
        leads = self._judge.real(tried)
        # Each is sought again, now that all are known and the noise is less.
        for place, lead in enumerate(leads):
            inside, outside = self._judge.inside_and_outside(leads, place)
            leads[place] = self._best(lead.way, leads, inside | outside, is_known=True) or lead
        segments = [lead.tests for lead in leads]
        leads = self._judge.real(
            [replace(lead, tests=without_carve_outs(lead.tests, segments, self._gridded)) for lead in leads]
        )
        greatest = max((abs(lead.stake) for lead in leads), default=0)
        if greatest <= MAIN_SHARE * abs(self._change):
            return tried[:1]
        return self._by_stake([lead for lead in leads if abs(lead.stake) >= LEAST_SHARE * greatest])

    def _rounds(self) -> list[Lead]:
        judge = self._judge
        leads: list[Lead] = []
        ways = [Way(measure, direction) for measure in range(len(judge.measures)) for direction in (1, -1)]
        while len(leads) < MOST_ROUNDS:
            self._progress(f"Seeking segment {len(leads) + 1}")
            left = judge.left_by(leads)
            bests = filter(None, (self._best(way, leads, left) for way in ways))
            found = [judge.roughly_judged(lead, leads) for lead in bests]
            least = LEAST_SHARE * abs(leads[0].stake) if leads else MAIN_SHARE * abs(self._change)
            best = max((lead for lead in found if abs(lead.stake) > least), key=self._worth, default=None)
            if best is None or (leads and not self._may_follow(best, leads)):
                break
            best = judge.judged([*leads, best], len(leads))
            if not best.is_promising:
                return leads or [best]
            leads.append(best)
            # Fewer rows will hardly show what more did not, unless the noise is now less.
            showing = {lead.way for lead in found if lead.surplus > 0}
            ways = [way for way in ways if way in showing or way.measure == best.way.measure]
        return leads

    def _may_follow(self, lead: Lead, known: Sequence[Lead]) -> bool:
        """Whether a further lead, roughly judged, could turn out real.

        Of totals, enough units must be left to show the noise. Other rows show it whatever is still unknown.
        """
        units = self._judge.design.units
        if units is None:
            return lead.surplus > FURTHER_TEST_NATS
        return len(np.unique(units[self._judge.left_by([*known, lead])])) > FEWEST_FREE_CELLS

    def _worth(self, lead: Lead) -> float:
        """What the leads of a round compete by. The rows that a cause leaves seem to move against it."""
        if lead.surplus <= 0:
            return lead.surplus
        weight = 1 if lead.stake * self._change > 0 else AGAINST
        return lead.surplus * lead.appeal * weight * math.sqrt(abs(lead.stake))

    def _best(
        self, way: Way, known: Sequence[Lead], searched: Mask, *, is_known: bool = False
    ) -> Lead | None:
        """The best conjunction of some rows in one way, given the noise that the `known` leads leave.

        Until a cause `is_known`, it passes for noise. So a test need only beat that of the bulk of the rows.
        """
        rows = self._judge.design.rows
        if not rows.by_side(searched).all():
            return None
        noise = self._judge.noise(way.measure, known)
        aspect, variance = noise.aspect, noise.least.size if is_known else noise.of_most_rows
        sizes = rows.weight * abs(rows.denominator)
        terms = [term / variance for term in aspect.terms(rows.is_later)]
        terms += [rows.weight * rows.numerator, sizes] if aspect.is_mix else []
        sums, steps = self._gridded.summing(terms, searched)
        contrast = (MixContrast if aspect.is_mix else ShiftContrast)(
            sums.combinations, 0, way.direction, steps=steps, has_exposure=aspect.exposure is not None
        )
        design_effects = self._no_design_effects.copy()
        if is_known:
            for feature in self._gridded.grid:
                design_effects[feature] = max(noise.of_feature(feature)).size / variance
        best = best_segment(sums, contrast, design_effects, self._settings)
        if not best.tests:
            return None
        tests = without_trimmings(
            with_single_values(best.tests, sums, contrast), self._gridded, searched * sizes
        )
        preference = contrast.preference(*sums.totals([Subset(tests=tests), Subset()]).astype(float))
        price = Price(*self._prices.of_all(tests))
        return Lead(tests, way, float(price.search_nats), float(preference * np.exp(-price.reading)))

    def _by_stake(self, leads: Sequence[Lead]) -> list[Lead]:
        """Those that push the metric the way that it went come first, and of those the greatest."""
        ranked: list[Lead] = []
        for place, lead in enumerate(leads):
            # One that holds most of an earlier find must stay behind it, or that would be left without rows.
            passing = self._gridded.passing(lead.tests)
            held = (
                leads[other]
                for other in range(place)
                if passing[self._judge.inside_and_outside(leads, other)[0]].mean() > 1 / 2
            )
            first_place = max((ranked.index(other) + 1 for other in held), default=0)
            behind = (
                at for at in range(first_place, len(ranked)) if self._rank(ranked[at]) > self._rank(lead)
            )
            ranked.insert(next(behind, len(ranked)), lead)
        return ranked

    def _rank(self, lead: Lead) -> tuple[bool, float]:
        return lead.stake * self._change < 0, -abs(lead.stake)
