"""The overview with which a predictor opens."""

from collections.abc import Iterator

from sqlmine.counting.segments import Counted
from sqlmine.data.subsets import Subset
from sqlmine.model.segments import FIRST_SCREEN_COLUMNS, FIRST_SCREEN_SEGMENTS, Overview, labels_shown
from sqlmine.objectives.outcomes import pooled
from sqlmine.objectives.scores import Verdict
from sqlmine.search.segments.beam import BeamSettings
from sqlmine.search.segments.effects import FoundEffect, find_effects
from sqlmine.search.segments.held_out import FoundSegment, worth_showing
from sqlmine.search.segments.overviews import counted_overview
from sqlmine.search.segments.rounds import Wanted, find_segments
from sqlmine.search.segments.space import SearchSpace
from sqlmine.search.training import Learned, Training
from sqlmine.source.snapshot import Field

SETTINGS = BeamSettings(caution=6)
"""A first screen is to cover most cases in few terms, where `segments` also looks for small pockets."""
MOST_ROWS = 50_000
"""A first screen has no segment so small that more rows would be needed to find it."""
LEAST_SHARE = 0.07
"""Each of its segments adds at least this share to what all have at stake."""


def opening(
    training: Training, learned: Learned, positive: int | None, summed: Field | None
) -> Overview | None:
    """The columns on which a model leans most, and the segments of the label of interest or of several.

    A model that only guesses has none.
    """
    roles, used = learned.roles, learned.structure.columns
    if not used or (learned.validation and learned.validation.verdict is Verdict.GUESSES):
        return None
    # New rows have new dates. A derived column that the model does not need is not kept.
    lasting = {column.name for column in roles.kept if not column.type.is_moment}
    columns = lasting - (roles.profile.extended.automatic - set(used)) or set(used)
    training.progress("Searching for segments")
    space = SearchSpace(
        training,
        learned.objective,
        labels=labels_shown(pooled(learned.structure.outcomes).weights) if positive is None else [positive],
        columns=columns,
        placements=learned.placements,
        settings=SETTINGS,
        most_rows=MOST_ROWS,
    )
    found = list(_high_and_low(space) if learned.objective.is_two_sided else _of_each_label(space))

    return counted_overview(
        space, Counted(learned.objective, summed=summed), found, _leaned_on(space, learned)
    )


def _leaned_on(space: SearchSpace, learned: Learned) -> list[FoundEffect]:
    """The effects of the model's most important columns. A rule set has no importances, so the strongest."""
    names = space.training.dataset.names
    by_column: dict[str, FoundEffect] = {}
    for effect in find_effects(space, space.contrasts):
        by_column.setdefault(names[effect.feature], effect)
    used = [name for name in by_column if name in learned.structure.columns]
    used.sort(key=lambda name: -(learned.roles.columns[name].importance or 0))
    return [by_column[name] for name in used[:FIRST_SCREEN_COLUMNS]]


def _of_each_label(space: SearchSpace) -> Iterator[FoundSegment]:
    """One segment for each label. The last label, which is the rarest, has what room is left."""
    *common, rarest = space.contrasts
    for contrast in common:
        yield from worth_showing(find_segments(space, contrast, Wanted(1)))
    wanted = Wanted(max(FIRST_SCREEN_SEGMENTS - len(common), 1), LEAST_SHARE, covering=True)
    yield from worth_showing(find_segments(space, rarest, wanted))


def _high_and_low(space: SearchSpace) -> Iterator[FoundSegment]:
    """Half the segments for each end. One that is just the rows outside a better one is left out."""
    [high] = space.contrasts
    ends = (
        find_segments(space, end, Wanted(FIRST_SCREEN_SEGMENTS // 2, LEAST_SHARE))
        for end in (high, high.opposite())
    )
    found = sorted(
        worth_showing([segment for end in ends for segment in end]), key=lambda segment: -segment.merit
    )
    rows = space.rows.combining(high.combinations)
    for place, segment in enumerate(found):
        in_neither = [Subset(without=(segment.tests, better.tests)) for better in found[:place]]
        if not in_neither or rows.totals(in_neither)[:, 0].all():
            yield segment
