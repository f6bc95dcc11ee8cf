"""Discounting the evidence for a split where rows are not independent cases.

A split on a column that is constant within each cluster rests on as many cases as there are clusters. One on
a column that varies within clusters rests on rows. So each split's gain is divided by its own design effect:
1 + (rows per cluster - 1) · the target's intraclass correlation · the column's, for the grouping that makes
that largest. Unequal sampling weights multiply it by Kish's factor.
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

    cluster_sizes: Floats
    """Shape (groupings,). The mean rows in a cluster, at the root."""
    target_correlations: Floats
    """Shape (groupings,)."""
    feature_correlations: Floats
    """Shape (groupings, features). 1 for a feature that is constant within each cluster, 0 for chance."""
    of_weights: float
    """Kish's factor for unequal sampling weights."""

    @classmethod
    def of(cls, features: Sequence[str], clusterings: Sequence[Clustering], of_weights: float) -> Self:
        """The design effect of a table's clusters, if it has any, and of its sampling weights."""
        correlations = [
            [clustering.columns.get(name, 1.0) for name in features] for clustering in clusterings
        ]
        return cls(
            np.array([clustering.size for clustering in clusterings]),
            np.array([clustering.correlation for clustering in clusterings]),
            np.array(correlations).reshape(len(clusterings), len(features)),
            of_weights,
        )

    def by_feature(self, cluster_sizes: Floats | None = None) -> Floats:
        """The design effect of a split on each feature, at a node with these mean sizes or at the root."""
        sizes = self.cluster_sizes if cluster_sizes is None else cluster_sizes
        extra = ((sizes - 1) * self.target_correlations)[:, None] * self.feature_correlations
        effects: Floats = (1 + extra.max(axis=0, initial=0)) * self.of_weights
        return effects

    def sizes_in_branch(self, cluster_sizes: Floats, feature: int, share: float) -> Floats:
        """The mean size of a cluster in a branch that has `share` of the rows.

        The branch takes whole clusters, or that share of each, depending on the feature.
        """
        sizes: Floats = 1 + (cluster_sizes - 1) * (
            share + self.feature_correlations[:, feature] * (1 - share)
        )
        return sizes
