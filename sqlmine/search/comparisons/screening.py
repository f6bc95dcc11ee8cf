"""The one search for segments, as a comparison runs it: in many rows, only by the likeliest features."""

from dataclasses import replace

from sqlmine.base.arrays import Floats
from sqlmine.data.subsets import GroupedSubsets, Subset
from sqlmine.objectives.contrasts import Contrast
from sqlmine.search.segments.beam import Beam, BeamSettings, Candidate

MOST_CODES = 1_200_000
"""Rows times features. Of more, only those that show most by themselves are combined, in a narrow beam."""
FEWEST_FEATURES = 6
NARROW_BEAM = 3


def best_segment(
    rows: GroupedSubsets, contrast: Contrast, design_effects: Floats, settings: BeamSettings
) -> Candidate:
    """The conjunction that stands out most from all the rows."""
    most_features = max(MOST_CODES // len(rows.sums), FEWEST_FEATURES)
    if len(rows.grid) > most_features:
        singles = Beam(rows, contrast, design_effects, settings).best_of_each_feature()
        leading = sorted(singles, key=lambda feature: -singles[feature].promise)[:most_features]
        if not leading or singles[leading[0]].promise <= 0:
            return singles[leading[0]] if leading else Candidate()
        rows = replace(rows, grid={feature: rows.grid[feature] for feature in sorted(leading)})
        settings = replace(settings, width=NARROW_BEAM)
    [best] = Beam(rows, contrast, design_effects, settings).best([Subset()])
    return best
