"""Judging leads together, since a cause that is not yet known would pass for noise and hide the others."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from sqlmine.base.arrays import Mask
from sqlmine.data.compared import GriddedRows, numbered_keeping_zero
from sqlmine.data.subsets import LevelTests
from sqlmine.objectives.change.contrasts import PeriodEvents, shift_nats
from sqlmine.search.changes.aspects import Aspect, Measure
from sqlmine.search.changes.leads import Lead
from sqlmine.search.changes.noise import Design, Noise
from sqlmine.search.changes.stakes import Stakes


class Judge:
    """Gives leads their evidence and their stake. Each of a list of leads is of what earlier ones leave."""

    def __init__(
        self, design: Design, gridded: GriddedRows, measures: Sequence[Measure], stakes: Stakes
    ) -> None:
        self.design = design
        self.gridded = gridded
        self.measures = measures
        self.stakes = stakes
        self._noises: dict[tuple[int, frozenset[LevelTests]], Noise] = {}

    def real(self, leads: Sequence[Lead]) -> list[Lead]:
        """Drop the weakest until all are real. What it explained counts as noise again."""
        judged = [self.judged(leads, place) for place in range(len(leads))]
        if all(lead.is_real for lead in judged):
            return judged
        weakest = min(reversed(judged), key=attrgetter("surplus"))
        return self.real([lead for lead in judged if lead is not weakest])

    def judged(self, leads: Sequence[Lead], place: int) -> Lead:
        """One of the leads with its evidence, by the noise that all of them leave."""
        lead = leads[place]
        inside, outside = self.inside_and_outside(leads, place)
        noise = self.noise(lead.way.measure, leads)
        counted_nats = self._counted_nats(noise.aspect, inside, outside, lead.way.direction)
        stake = self.stakes.of(inside, outside, is_mix=noise.aspect.is_mix)
        if not counted_nats:
            return replace(lead, nats=0.0, stake=stake)
        nats = noise.nats(counted_nats, [test.feature for test in lead.tests], inside, outside)
        return replace(lead, nats=nats, stake=stake, design_effect=noise.least.nats(counted_nats) / nats)

    def roughly_judged(self, lead: Lead, known: Sequence[Lead]) -> Lead:
        """A further lead with its evidence by the noise of the rows alone, which is quick to find."""
        noise = self.noise(lead.way.measure, known)
        inside, outside = self.inside_and_outside([*known, lead], len(known))
        counted_nats = self._counted_nats(noise.aspect, inside, outside, lead.way.direction)
        stake = self.stakes.of(inside, outside, is_mix=noise.aspect.is_mix)
        return replace(lead, nats=counted_nats / noise.least.size, stake=stake)

    def inside_and_outside(self, leads: Sequence[Lead], place: int) -> tuple[Mask, Mask]:
        """The rows of one lead that no earlier one has, and the rows of no lead."""
        return self.gridded.passing(leads[place].tests) & self.left_by(leads[:place]), self.left_by(leads)

    def left_by(self, leads: Sequence[Lead]) -> Mask:
        """The rows of no lead."""
        left = np.ones(len(self.design.rows), bool)
        for lead in leads:
            left &= ~self.gridded.passing(lead.tests)
        return left

    def noise(self, measure: int, leads: Sequence[Lead]) -> Noise:
        """The noise that some leads leave in a measure."""
        key = measure, frozenset(lead.tests for lead in leads)
        if key not in self._noises:
            memberships = np.zeros(len(self.design.rows), np.int64)
            for lead in leads:
                memberships = 2 * memberships + self.gridded.passing(lead.tests)
            parts = numbered_keeping_zero(memberships)
            # A segment that chance made has taken up about as much of the noise as its search gives.
            fitted = 1 + sum(lead.search_nats for lead in leads)
            unparted = self.noise(measure, []) if leads else None
            self._noises[key] = Noise(
                self.design, self.measures[measure].aspect(parts), parts, fitted, unparted
            )
        return self._noises[key]

    def _counted_nats(self, aspect: Aspect, inside: Mask, outside: Mask, direction: int) -> float:
        """The evidence that some rows moved further in a direction than others, if events were counts.

        Rows that moved by the same amount moved alike, as do rows that moved by the same factor.
        """
        is_later = self.design.rows.is_later
        terms = np.array(aspect.terms(is_later))
        own, others = (PeriodEvents.of(np.maximum(terms @ which, 0)) for which in (inside, outside))
        readings = [own]
        if aspect.sizes is not None and own.before and all(others):
            earlier_sizes = aspect.sizes * ~is_later
            level, other_level = (
                own.before / (earlier_sizes @ inside),
                others.before / (earlier_sizes @ outside),
            )
            factor = (others.after / others.exposed_after) / (others.before / others.exposed_before)
            factor_for_same_amount = np.maximum(1 + (factor - 1) * other_level / level, 1e-9)
            readings.append(own._replace(exposed_after=own.exposed_after * factor_for_same_amount / factor))
        if any(np.sign(reading.lead_over(others)) != direction for reading in readings):
            return 0.0
        return min(float(shift_nats(reading, others)) for reading in readings)
