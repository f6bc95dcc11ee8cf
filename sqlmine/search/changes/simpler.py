"""Simpler ways to say what a segment that changed says."""

from collections.abc import Sequence

from sqlmine.base.arrays import Floats
from sqlmine.data.compared import GriddedRows
from sqlmine.data.encodings import MISSING
from sqlmine.data.grid import LevelTest, RangeGrid
from sqlmine.data.subsets import LevelTests, Subset, SubsetSums, both
from sqlmine.objectives.contrasts import Contrast

NEARLY_ALL = 0.85
NEARLY_AS_SURE = 0.9
"""One value stands for a range of whole numbers if it has this share of the range's evidence."""


def with_single_values(tests: LevelTests, rows: SubsetSums, contrast: Contrast) -> LevelTests:
    """Narrow any range of whole numbers to the one that changed. They may be codes, without an order."""
    for feature, levels in tests:
        grid = rows.grid[feature]
        if isinstance(grid, RangeGrid) and grid.has_few_values and len(levels - {MISSING}) > 1:
            narrowed = [both(tests, (LevelTest(feature, frozenset([level])),)) for level in sorted(levels)]
            sums = rows.totals([Subset(), *(Subset(tests=each) for each in (tests, *narrowed))]).astype(float)
            nats = contrast.nats(sums[1:], sums[0])
            if nats[1:].max() >= NEARLY_AS_SURE * nats[0]:
                tests = narrowed[nats[1:].argmax()]
    return tests


def without_trimmings(tests: LevelTests, gridded: GriddedRows, sizes: Floats) -> LevelTests:
    """Drop any list or range that keeps nearly all that the other tests leave, by the rows' sizes."""
    for test in tests:
        others = tuple(other for other in tests if other is not test)
        is_wide = others and len(test.levels) > 1
        if is_wide and sizes @ gridded.passing(tests) > NEARLY_ALL * (sizes @ gridded.passing(others)):
            return without_trimmings(others, gridded, sizes)
    return tests


def without_carve_outs(tests: LevelTests, segments: Sequence[LevelTests], gridded: GriddedRows) -> LevelTests:
    """Drop any list that only keeps out the rows of another segment, in which two changes may cancel."""

    def carves_out(test: LevelTest) -> bool:
        others = (other for segment in segments for other in segment if other.feature == test.feature)
        is_list = gridded.grid[test.feature].terms(test.levels) > 1
        return is_list and any(
            (gridded.passing((other,)) != gridded.passing((test,))).all() for other in others
        )

    return tuple(test for test in tests if not carves_out(test)) or tests
