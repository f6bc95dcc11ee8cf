"""Discounting the evidence for a split where the target clusters.

A split on a column that is constant within each cluster rests on as many cases as there are clusters. One on
a column that varies within clusters rests on rows. So each split's gain is divided by its own design effect:
1 + (rows per cluster - 1) · the target's intraclass correlation · the column's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.dataset.agreement import agreements
from sqlmine.dataset.dataset import GROUP, ROWS_IN_GROUPS, Dataset
from sqlmine.dataset.sums import Target
from sqlmine.profile.clustering import Clustering


@dataclass(frozen=True)
class DesignEffect:
    cluster_size: float
    """The mean rows in a cluster, at the root."""
    target_correlation: float
    feature_correlations: Floats
    """Shape (features,). 1 for a feature that is constant within each cluster, 0 for no more than chance."""

    @classmethod
    def of(cls, dataset: Dataset, clustering: Clustering | None) -> Self:
        codes = [dataset.code(feature) for feature in range(len(dataset.features))]
        if clustering is None or not codes:
            return cls(1.0, 0.0, np.zeros(len(codes)))
        sums = [dataset.sums(by, ROWS_IN_GROUPS, Target(), each=codes) for by in ([], [GROUP])]
        overall, within = agreements(sums)
        correlations = [round(one.mu_plus(alone), 6) for one, alone in zip(within, overall, strict=True)]
        return cls(clustering.size, clustering.correlation, np.array(correlations))

    def by_feature(self, cluster_size: float) -> Floats:
        return 1 + (cluster_size - 1) * self.target_correlation * self.feature_correlations

    def size_in_branch(self, cluster_size: float, feature: int, share: float) -> float:
        """A branch with `share` of the rows takes whole clusters, or that share of each, by the feature."""
        return float(1 + (cluster_size - 1) * (share + self.feature_correlations[feature] * (1 - share)))
