"""Which way each ordered feature's points may move as it rises."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import AdditiveTerm
from sqlmine.search.scorecard.shapes import DECIMALS, Shapes


@dataclass(frozen=True)
class Directions:
    """A feature goes the way that the user states, or may turn, or else follows its strongest term."""

    shapes: Shapes
    stated: Mapping[int, int]
    """1 for a feature whose points must never fall, and -1 for one whose points must never rise."""
    turning: frozenset[int] = frozenset()

    def freeing(self, term: AdditiveTerm) -> "Directions":
        """These directions, but letting a term's one feature turn unless its direction is stated."""
        if not self.shapes.rise(term) or term.features[0] in self.stated:
            return self
        return replace(self, turning=self.turning | {term.features[0]})

    def binds(self, term: AdditiveTerm) -> bool:
        """Whether a term's coefficient must keep its sign."""
        return bool(self.shapes.rise(term)) and term.features[0] not in self.turning

    def taken(self, terms: tuple[AdditiveTerm, ...], strengths: Floats) -> dict[int, int]:
        """1 or -1 for each feature that is bound to a direction, given some terms' signed strengths."""
        taken = dict(self.stated)
        for place in np.argsort(-abs(strengths).round(DECIMALS), kind="stable").tolist():
            if self.binds(term := terms[place]):
                taken.setdefault(term.features[0], self.shapes.rise(term) * int(np.sign(strengths[place])))
        return taken

    def wrong_way(self, terms: tuple[AdditiveTerm, ...], strengths: Floats) -> int | None:
        """The place of the weakest term that goes against its feature's direction, if there is any."""
        taken = self.taken(terms, strengths)
        against = [
            (abs(strength), place)
            for place, (term, strength) in enumerate(zip(terms, strengths.tolist(), strict=True))
            if self.binds(term) and self.shapes.rise(term) * strength * taken[term.features[0]] < 0
        ]
        return min(against)[1] if against else None
