"""Ranking columns by how nearly each one alone determines the target (Phong et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmine.dataset.agreement import agreements
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import Encoding, raw_encoding
from sqlmine.dataset.sums import Rows, Target
from sqlmine.learn.levels import discretize
from sqlmine.profile.profiling import Profile
from sqlmine.selection.wrapper import SLACK, Ranking

LEAST_MU = 0.01
"""Without a wrapper or a tolerance, a column is kept if it explains this much more than chance."""


@dataclass(frozen=True)
class G3Filter:
    published: bool
    """Whether to compare raw values, which flatters any column that has many."""
    tolerance: float | None

    def extra_codes(self, profile: Profile, features: Sequence[Encoding]) -> Sequence[Encoding]:
        return [raw_encoding(profile.columns[one.field.name]) for one in features] if self.published else ()

    def rank(self, dataset: Dataset, rows: Rows) -> Ranking:
        features, classes = range(len(dataset.features)), dataset.class_target
        levels = () if self.published else discretize(dataset, rows)
        keys = [one.key for one in levels] or [dataset.extra_code(at) for at in features]
        sides, weights = [[], *([key] for key in keys)], Target(terms=classes.terms)
        [alone], *found = agreements([dataset.sums(by, rows, weights, each=[classes.label]) for by in sides])
        g3, mu_plus = [one.g3 for [one] in found], [one.mu_plus(alone) for [one] in found]
        # With uneven classes few values change the majority class, so g3 ties. μ⁺ tells the columns apart.
        merit: list[tuple[float, ...]] = [
            (0.0 if self.published else -mu_plus[at], g3[at]) for at in features
        ]
        if self.tolerance is not None and not self.published:
            merit = [(g3[at] > self.tolerance, *merit[at]) for at in features]
        order = sorted(features, key=merit.__getitem__)
        sizes = [size for size in range(1, len(order)) if merit[order[size - 1]] != merit[order[size]]]
        good = [
            mu_plus[at] >= LEAST_MU if self.tolerance is None else g3[at] <= self.tolerance for at in order
        ]
        size = max((place for place, kept in enumerate(good, 1) if kept), default=0)
        ranking = Ranking({at: g3[at] for at in order}, size, [*sizes, len(order)])
        return ranking if self.published else replace(ranking, mu_plus=mu_plus, slack=SLACK)
