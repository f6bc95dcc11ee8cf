"""What the search has found, as an overview with the figures of all the source's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlmine.counting.segments import Counted, SegmentCounts
from sqlmine.data.subsets import LevelTests
from sqlmine.model.conditions import Condition
from sqlmine.model.segments import Effect, Overview, Segment, Statistic
from sqlmine.search.segments.effects import FoundEffect
from sqlmine.search.segments.held_out import FoundSegment
from sqlmine.search.segments.space import SearchSpace
from sqlmine.search.training import Training

MOST_SIDES = 3


def counted_overview(
    space: SearchSpace,
    counted: Counted,
    found: Sequence[FoundSegment],
    effects: Sequence[FoundEffect],
) -> Overview:
    """Word the segments and effects, count them, and rank the segments by what is at stake."""
    training = space.training
    conjunctions = [segment.tests for segment in found]
    conjunctions += [(side,) for effect in effects for side in effect.sides]
    decoded = dict(zip(conjunctions, space.conditions(conjunctions), strict=True))
    training.progress("Counting the segments")
    counts = SegmentCounts(training.roles.profile, counted, list(decoded.values()))
    statistic = counted.statistic
    wholes = {contrast.label: counts.outside([], contrast.label) for contrast in space.contrasts}
    segments = [
        _with_held_out(counts.segment(decoded[segment.tests], segment.label), segment, wholes, statistic)
        for segment in found
    ]
    rest = None
    if len(wholes) == 1 and segments:
        rest = counts.outside([segment.conditions for segment in segments], found[0].label)
    overview = Overview(
        statistic,
        tuple(wholes.values()),
        tuple(_effect(training, effect, decoded, counts, statistic) for effect in effects),
        (),
        rest if rest and rest.support else None,
    )
    ranked = sorted(segments, key=lambda segment: (segment.could_be_chance, -overview.stake(segment)))
    return replace(overview, segments=tuple(ranked))


def _with_held_out(
    segment: Segment, found: FoundSegment, wholes: Mapping[int, Segment], statistic: Statistic
) -> Segment:
    """The segment with its verdict, and with its figure on unseen rows."""
    segment = replace(segment, is_real=found.is_real, only_names_groups=found.holds and not found.is_real)
    average, level = wholes[found.label].level, segment.level
    if found.retained_lift is None or average is None or level is None:
        return segment
    held_out = average + found.retained_lift * (level - average)
    if statistic is Statistic.RATE:
        held_out = min(max(held_out, 0), 1)
    if statistic is Statistic.TOTAL:
        held_out *= segment.denominator
    # The search sums doubles, whose last digits depend on where they are added.
    return replace(segment, held_out=float(f"{held_out:.6g}"))


def _effect(
    training: Training,
    effect: FoundEffect,
    decoded: Mapping[LevelTests, tuple[Condition, ...]],
    counts: SegmentCounts,
    statistic: Statistic,
) -> Effect:
    """An effect with its sides counted. A side that is alone is compared with the column's other values."""
    sides = [counts.segment(decoded[(side,)], effect.label) for side in effect.sides]
    if statistic is Statistic.TOTAL and all(side.conditions[0].among is not None for side in sides):
        sides = sorted(sides, key=lambda side: -abs(side.numerator))[:MOST_SIDES]
    others = counts.outside([side.conditions for side in sides], effect.label)
    is_beside_nulls = len(sides) == 2 and effect.sides[1].levels == {0}
    if len(sides) == 1 or (is_beside_nulls and others.support):
        sides.append(others)
    return Effect(training.dataset.names[effect.feature], tuple(sides))
