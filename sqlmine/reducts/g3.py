"""Ranking columns by how nearly each one alone determines the target (Phong et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmine.columns.profiling import Profile
from sqlmine.data.agreement import agreements
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import Encoding, raw_encoding
from sqlmine.data.levels import discretize
from sqlmine.data.sums import Rows, Target
from sqlmine.reducts.wrapper import SLACK, Ranking

LEAST_MU = 0.01
"""Without a wrapper or a tolerance, a column is kept if it explains this much more than chance."""


@dataclass(frozen=True)
class G3Filter:
    """A `Filter` that ranks each column alone: by μ⁺ and then g3, or as published by g3 only."""

    published: bool
    """Whether to compare raw values, which flatters any column that has many."""
    tolerance: float | None

    def extra_codes(self, profile: Profile, features: Sequence[Encoding]) -> Sequence[Encoding]:
        if not self.published:
            return ()
        return [raw_encoding(profile.columns[feature.field.name]) for feature in features]

    def rank(self, dataset: Dataset, rows: Rows) -> Ranking:
        features = range(len(dataset.features))
        classes = dataset.class_target
        discretized = () if self.published else discretize(dataset, rows)
        keys = [levels.key for levels in discretized] or [dataset.extra_code(feature) for feature in features]
        sides = [[], *([key] for key in keys)]
        weights = Target(terms=classes.terms)
        sums = [dataset.sums(by, rows, weights, each=[classes.label]) for by in sides]
        [alone], *by_feature = agreements(sums)
        g3 = [agreement.g3 for [agreement] in by_feature]
        mu_plus = [agreement.mu_plus(alone) for [agreement] in by_feature]
        # With uneven classes few values change the majority class, so g3 ties. μ⁺ tells the columns apart.
        merit: list[tuple[float, ...]] = [
            (0.0 if self.published else -mu_plus[feature], g3[feature]) for feature in features
        ]
        if self.tolerance is not None and not self.published:
            merit = [(g3[feature] > self.tolerance, *merit[feature]) for feature in features]
        order = sorted(features, key=merit.__getitem__)
        sizes = [size for size in range(1, len(order)) if merit[order[size - 1]] != merit[order[size]]]
        if self.tolerance is None:
            good = [mu_plus[feature] >= LEAST_MU for feature in order]
        else:
            good = [g3[feature] <= self.tolerance for feature in order]
        size = max((place for place, kept in enumerate(good, 1) if kept), default=0)
        ranking = Ranking({feature: g3[feature] for feature in order}, size, [*sizes, len(order)])
        return ranking if self.published else replace(ranking, mu_plus=mu_plus, slack=SLACK)
