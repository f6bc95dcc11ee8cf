"""A metric's parts as codes of a dataset whose classes are the periods, and their sums as moments."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.changes.metrics import Metric
from sqlmine.dataset.amounts import LinearEncoding
from sqlmine.dataset.dataset import Dataset, Encodings
from sqlmine.dataset.sums import Target
from sqlmine.profile.amounts import spread_of
from sqlmine.profile.roles import ColumnRoles
from sqlmine.source.snapshot import Field
from sqlmine.values import ValueType


def with_metric(roles: ColumnRoles, encodings: Encodings, metric: Metric) -> Encodings:
    snapshot, codes = roles.profile.snapshot, []
    for aggregate in metric.aggregates:
        field = replace(aggregate.field(snapshot), name=metric.text)
        sql = aggregate.sql(snapshot.engine.dialect, field.sql, field.type)
        spread = spread_of(snapshot, field, sql)
        codes.append(LinearEncoding.of(Field(metric.text, ValueType.DOUBLE, sql), spread, snapshot.rows))
    return replace(encodings, extra_codes=codes)


@dataclass(frozen=True)
class Moments:
    """For a dataset that was coded `with_metric`. See `changes.evidence` for their shape."""

    dataset: Dataset

    @cached_property
    def target(self) -> Target:
        """It counts sampled rows, which are the evidence."""
        terms = (tuple(self.dataset.extra_code(at - 1) for at in pair if at) for pair in self._pairs)
        return Target(self.dataset.class_target.label, tuple(terms))

    def of(self, sums: Integers) -> Floats:
        """From sums of shape (..., k)."""
        by_term = np.moveaxis(sums.reshape(*sums.shape[:-1], len(self._pairs), 2), -2, 0)
        codes = np.zeros((*by_term.shape[1:], 3, 3))
        for (row, column), own in zip(self._pairs, by_term, strict=True):
            codes[..., row, column] = codes[..., column, row] = own
        moments: Floats = self._decoding @ codes @ self._decoding.T
        return moments

    def of_all_rows(self, sums: Integers) -> Floats:
        """The same, scaled up from a sample, which may have more than its share of one period."""
        moments: Floats = self.of(sums) * np.broadcast_to(self.dataset.expansion, 2)[:, None, None]
        return moments

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        """The products that are summed. A part that is the same in every row needs none."""
        varying = [at for at, one in enumerate(self.dataset.encodings.extra_codes, 1) if one.largest]
        return list(combinations_with_replacement([0, *varying], 2))

    @cached_property
    def _decoding(self) -> Floats:
        matrix = np.eye(3)
        for at, one in enumerate(self.dataset.encodings.extra_codes, 1):
            assert isinstance(one, LinearEncoding)
            matrix[at, [0, at]] = one.low, one.step
        return matrix
