"""What a predictor remembers of its training columns, so that new rows can be compared with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ColumnSummary:
    """How a column's values were spread in training. Each share is of all training rows."""

    missing: float
    values: Mapping[str, float] = field(default_factory=dict)
    """The commonest values of a nominal column, in descending order."""
    blocks: Mapping[float, float] = field(default_factory=dict)
    """An ordered column's ascending values, each with the share from above the one before up to it."""

    @property
    def unlisted(self) -> float:
        """The share of a nominal column's rarer values."""
        return max(round(1 - self.missing - sum(self.values.values()), 6), 0.0)
