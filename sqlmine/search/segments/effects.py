"""The effect of each feature by itself: where in it a target is high, and where low.

An effect only describes the rows that there are, so related rows count in full.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.significance import SEGMENT_NATS
from sqlmine.data.grid import LevelTest
from sqlmine.data.subsets import Subset, both
from sqlmine.objectives.contrasts import Contrast
from sqlmine.search.segments.beam import Beam, Candidate
from sqlmine.search.segments.space import SearchSpace

TRIFLE = 0.02
"""A total under this share of the greatest is not worth a line."""
HIDDEN = 2
"""NULLs hide a range if its lift is this many times as great without them."""
ALIKE = 0.7
"""Two tests say the same if passing one has this correlation with passing the other."""


@dataclass(frozen=True)
class FoundEffect:
    """Where in one feature a label stands out and, in an ordered one, where it does the opposite."""

    feature: int
    label: int
    sides: Sequence[LevelTest]
    """Empty if the feature says nothing by itself."""


def find_effects(
    space: SearchSpace, contrasts: Sequence[Contrast], least_nats: float = 0
) -> list[FoundEffect]:
    """The effect of each feature on the label of which it says most, the strongest first.

    A side must have `least_nats` of evidence beyond its search.
    """
    sought = [_best_tests(space, contrast) for contrast in contrasts]
    opposite = [_best_tests(space, contrast.opposite()) for contrast in contrasts]
    ranked = []
    for feature, grid in space.rows.grid.items():
        merits = [best.get(feature, Candidate()).merit for best in sought]
        place = int(np.argmax(merits))
        ends = (best[place].get(feature, Candidate()) for best in (sought, opposite))
        sides = [end.tests[0] for end in ends if end.merit > 0 and end.promise > least_nats]
        if not grid.is_ordered or (len(sides) == 2 and sides[0].levels & sides[1].levels):
            sides = sides[:1]
        if grid.is_ordered and sides:
            sides = [*_without_nulls(space, contrasts[place], sides[0]), *sides[1:]]
        ranked.append((merits[place], FoundEffect(feature, contrasts[place].label, sides)))
    return [effect for _, effect in sorted(ranked, key=lambda pair: -pair[0])]


def _without_nulls(space: SearchSpace, contrast: Contrast, test: LevelTest) -> list[LevelTest]:
    """A range apart from the NULLs that go with it, if they would hide how far it stands out."""
    nulls = frozenset([0])
    if not nulls < test.levels:
        return [test]
    parts = [LevelTest(test.feature, levels) for levels in (test.levels - nulls, nulls)]
    in_range, in_both = (
        space.rows.combining(contrast.combinations)
        .totals([Subset(tests=(parts[0],)), Subset(tests=(test,))])
        .astype(float)
    )
    whole = space.whole(contrast)
    is_hidden = contrast.lift(in_range, whole) > HIDDEN * contrast.lift(in_both, whole)
    nats = contrast.nats(in_range, in_both) / space.weight_design_effects[test.feature]
    return parts if is_hidden and nats > SEGMENT_NATS else [test]


def find_losses(space: SearchSpace, contrast: Contrast) -> list[FoundEffect]:
    """The effects whose rows make a loss, or the other way a gain, the greatest first.

    There are none if the contrast has no `beyond_zero`.
    """
    beyond_zero = contrast.beyond_zero(space.whole(contrast))
    if beyond_zero is None:
        return []
    losses = [best for best in _best_tests(space, beyond_zero).values() if best.promise > SEGMENT_NATS]
    losses.sort(key=lambda best: -best.merit)
    notable = (best for best in losses if best.merit > TRIFLE * losses[0].merit)
    return [FoundEffect(best.tests[0].feature, contrast.label, best.tests) for best in notable]


def without_restated(space: SearchSpace, effects: Iterable[FoundEffect]) -> Iterator[FoundEffect]:
    """The effects that have sides, without those that only say what an earlier one does."""
    rows = space.rows.combining(space.contrasts[0].combinations)

    def are_alike(first: LevelTest, second: LevelTest) -> bool:
        subsets = [Subset(tests=tests) for tests in ((), (first,), (second,), both((first,), (second,)))]
        whole, *weights = rows.totals(subsets)[:, 0].astype(float)
        in_first, in_second, in_both = np.array(weights) / whole
        spread = np.sqrt(in_first * (1 - in_first) * in_second * (1 - in_second))
        return bool(in_both - in_first * in_second >= ALIKE * spread)

    earlier: list[LevelTest] = []
    for effect in effects:
        if effect.sides and not any(are_alike(effect.sides[0], test) for test in earlier):
            earlier.append(effect.sides[0])
            yield effect


def by_value(space: SearchSpace, effect: FoundEffect) -> FoundEffect:
    """The effect with a side for each value that it lists, if it lists any."""
    grid = space.rows.grid[effect.feature]
    levels = effect.sides[0].levels
    if grid.is_ordered or grid.is_opposite(levels):
        return effect
    return replace(effect, sides=[LevelTest(effect.feature, frozenset([level])) for level in sorted(levels)])


def _best_tests(space: SearchSpace, contrast: Contrast) -> dict[int, Candidate]:
    broad = replace(contrast, is_broad=True)
    return Beam(space.rows, broad, space.weight_design_effects, space.settings).best_of_each_feature()
