"""Discounting the evidence for a split where rows are not independent cases.

A split on a column that is constant within each cluster rests on as many cases as there are clusters. One on
a column that varies within clusters rests on rows. So each split's gain is divided by its own design effect:
1 + (rows per cluster - 1) · the target's intraclass correlation · the column's. Unequal sampling weights
multiply that by Kish's factor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.columns.clustering import Clustering


@dataclass(frozen=True)
class DesignEffect:
    """How many rows are worth one independent case, as evidence for a split on each feature."""

    cluster_size: float
    """The mean rows in a cluster, at the root."""
    target_correlation: float
    feature_correlations: Floats
    """Shape (features,). 1 for a feature that is constant within each cluster, 0 for no more than chance."""
    of_weights: float
    """Kish's factor for unequal sampling weights."""

    @classmethod
    def of(cls, features: Sequence[str], clustering: Clustering | None, of_weights: float) -> Self:
        """The design effect of a table's clusters, if it has any, and of its sampling weights."""
        if clustering is None:
            return cls(1.0, 0.0, np.zeros(len(features)), of_weights)
        correlations = np.array([clustering.columns.get(name, 1.0) for name in features])
        return cls(clustering.size, clustering.correlation, correlations, of_weights)

    def by_feature(self, cluster_size: float) -> Floats:
        """The design effect of a split on each feature, at a node whose clusters have this mean size."""
        of_clusters = 1 + (cluster_size - 1) * self.target_correlation * self.feature_correlations
        return of_clusters * self.of_weights

    def size_in_branch(self, cluster_size: float, feature: int, share: float) -> float:
        """The mean size of a cluster in a branch that has `share` of the rows.

        The branch takes whole clusters, or that share of each, depending on the feature.
        """
        return float(1 + (cluster_size - 1) * (share + self.feature_correlations[feature] * (1 - share)))
