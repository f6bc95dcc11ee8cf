"""Ranking columns by how nearly each one alone determines the target (Phong et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.dependencies.measures import agreements
from sqlmine.learn.levels import levelling
from sqlmine.selection.wrapper import Ranking
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import Coding, raw_coding
from sqlmine.table.profile import Profile

LEAST_MU = 0.01
"""Without a wrapper or a tolerance, a column is kept if it explains this much more than chance."""


@dataclass(frozen=True)
class G3Filter:
    published: bool
    """Whether to compare raw values, which flatters any column that has many."""
    tolerance: float | None

    def aides(self, profile: Profile, features: Sequence[Coding]) -> Sequence[Coding]:
        return [raw_coding(profile.columns[one.field.name]) for one in features] if self.published else ()

    def rank(self, table: CodedTable, folds: Sequence[int]) -> Ranking:
        features = range(len(table.features))
        values = (
            [f"a{at}" for at in features]
            if self.published
            else [one.sql for one in levelling(table, folds).features]
        )
        carried = "class, weight" if table.weights else "class"
        items = "".join(f"{sql} AS v{at}, " for at, sql in enumerate(values))
        levelled = table.engine.materialize(f"SELECT {items}{carried} FROM {table.part(folds)}")
        sides = {side: ["class"] for side in [(), *((f"v{at}",) for at in features)]}
        found = agreements(table.engine, levelled, sides, table.rows, table.measure)
        table.engine.discard(levelled)

        g3 = [found[(f"v{at}",), "class"].g3 for at in features]
        mu_plus = [found[(f"v{at}",), "class"].mu_plus(found[(), "class"]) for at in features]
        # Where no value changes the majority class, g3 ties; μ⁺ still tells a weak column from noise.
        merit = [(g3[at], 0.0 if self.published else -mu_plus[at]) for at in features]
        order = sorted(features, key=merit.__getitem__)
        sizes = [size for size in range(1, len(order)) if merit[order[size - 1]] != merit[order[size]]]
        good = [
            mu_plus[at] >= LEAST_MU if self.tolerance is None else g3[at] <= self.tolerance for at in order
        ]
        size = max((place for place, kept in enumerate(good, 1) if kept), default=0)
        return Ranking({at: g3[at] for at in order}, size, [*sizes, len(order)])
