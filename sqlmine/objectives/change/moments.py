"""A metric's parts as codes of a dataset whose classes are the periods, and their sums as moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.values import ValueType
from sqlmine.columns.amounts import Range, spread_of
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.amounts import LinearEncoding
from sqlmine.data.dataset import WEIGHT, Dataset, Encodings
from sqlmine.data.sums import Key, Target
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import clipped
from sqlmine.objectives.change.evidence import ONE, Views
from sqlmine.objectives.change.metrics import Metric
from sqlmine.source.sampling import CERTAIN
from sqlmine.source.snapshot import Field

PARTS = 2
"""The numerator and the denominator."""
MomentIndex = tuple[int, int]
"""Two of 1, the numerator and the denominator."""


def with_metric(roles: ColumnRoles, encodings: Encodings, metric: Metric) -> Encodings:
    """Add codes for the metric's parts in each of the `Views`.

    After two views, a last one marks extreme rows.
    """
    snapshot = roles.profile.snapshot
    dialect = snapshot.engine.dialect
    fields = []
    spreads = []
    for aggregate in metric.aggregates:
        field = replace(aggregate.field(snapshot), name=metric.text)
        sql = aggregate.sql(dialect, field.sql, field.type)
        fields.append(Field(metric.text, ValueType.DOUBLE, sql))
        spreads.append(spread_of(snapshot, field, sql))
    usual = [spread.usual for spread in spreads]
    shared = [spread.shared for spread in spreads]
    views = [usual] if shared == usual else [usual, shared]
    codes = [
        LinearEncoding.of(field, within, snapshot.rows)
        for view in views
        for field, within in zip(fields, view, strict=True)
    ]
    if shared != usual:
        is_extreme = _extreme_sql(dialect, [field.sql for field in fields], usual)
        codes.append(LinearEncoding(Field(metric.text, ValueType.DOUBLE, is_extreme), 0, 1, 1))
    return replace(encodings, extra_codes=codes)


def _extreme_sql(dialect: Dialect, parts: Sequence[str], usual: Sequence[Range]) -> str:
    """1 for a row with a part outside its usual range, and otherwise 0."""
    tests = (
        f"{part} BETWEEN {dialect.double(low)} AND {dialect.double(high)}"
        for part, (low, high) in zip(parts, usual, strict=True)
    )
    return f"CASE WHEN {' AND '.join(tests)} THEN 0 ELSE 1 END"


@dataclass(frozen=True)
class ClippedParts:
    """The codes of the metric's parts, each clipped to a range. They give one of the `Views`."""

    first_code: int
    codes: Sequence[LinearEncoding]

    @property
    def ranges(self) -> list[Range]:
        """The range to which each part is clipped."""
        return [Range(code.low, code.high) for code in self.codes]

    @cached_property
    def pairs(self) -> list[MomentIndex]:
        """The products that are summed. A part that is the same in every row needs none."""
        varying = [part for part, code in enumerate(self.codes, 1) if code.largest]
        return list(combinations_with_replacement([ONE, *varying], 2))

    def products(self, sums: Floats) -> Floats:
        """The sums of the products of 1, the numerator and the denominator, in shape (..., 3, 3).

        They are decoded from the sums of the codes' products, of shape (pairs, ...).
        """
        coded = np.zeros((*sums.shape[1:], 3, 3))
        decoding = np.eye(3)
        for (row, column), total in zip(self.pairs, sums, strict=True):
            coded[..., row, column] = coded[..., column, row] = total
        for part, code in enumerate(self.codes, 1):
            decoding[part, [ONE, part]] = code.low, code.step
        products: Floats = decoding @ coded @ decoding.T
        return products


@dataclass(frozen=True)
class MomentTerms:
    """What is summed for the `Views`: the products of each clipping and, after two, the extreme rows."""

    clippings: Sequence[ClippedParts]

    @cached_property
    def factors(self) -> list[tuple[int, ...]]:
        """For each term, the places of the codes that it multiplies. The first has none, and counts rows."""
        products = [
            tuple(clipping.first_code + part - 1 for part in pair if part != ONE)
            for clipping in self.clippings
            for pair in clipping.pairs
        ]
        if len(self.clippings) > 1:
            products.append((PARTS * len(self.clippings),))
        return products

    def sql(self, dialect: Dialect, parts: Sequence[str]) -> list[str]:
        """The SQL of each term, for rows that have the metric's parts but no codes."""
        codes = [
            code.steps_sql(dialect, clipped(part, dialect.double(code.low), dialect.double(code.high)))
            for clipping in self.clippings
            for part, code in zip(parts, clipping.codes, strict=True)
        ]
        codes.append(_extreme_sql(dialect, parts, self.clippings[0].ranges))
        return [" * ".join(f"({codes[place]})" for place in places) or "1" for places in self.factors]

    def views(self, sums: Floats, weights: Floats) -> Views:
        """The moments in each view, from the terms' sums and the weights of the strata.

        The sums have shape (terms, ..., strata, 2), and the weights (strata, 2).
        """
        weighted, by_squares = ((sums * weights**power).sum(axis=-2) for power in (1, 2))
        moments = []
        start = 0
        for clipping in self.clippings:
            terms = slice(start, start + len(clipping.pairs))
            start = terms.stop
            products = clipping.products(weighted[terms])
            by_squared_weights = clipping.products(by_squares[terms]) if len(weights) > 1 else products
            moments.append(np.concatenate([products[..., :1, :], by_squared_weights], axis=-2))
        extreme_rows = sums[start:].sum(axis=(0, -1, -2))
        return Views(tuple(moments), 2 * extreme_rows > sums[0].sum(axis=(-1, -2)))


class _Strata(NamedTuple):
    """The rows of a sample, by the weight with which they were drawn."""

    draw_weights: list[int]
    weights: Floats
    """Shape (strata, periods): each as a share of its period's greatest."""
    expansions: Floats
    """By period, how many of all rows that greatest weight stands for."""


@dataclass(frozen=True)
class Moments:
    """Sums a dataset that was coded `with_metric`, and reads the sums as moments.

    See `evidence.py` for their shape.
    """

    dataset: Dataset

    @cached_property
    def terms(self) -> MomentTerms:
        """The products that are summed, from the dataset's codes of the metric's parts."""
        codes = [code for code in self.dataset.encodings.extra_codes if isinstance(code, LinearEncoding)]
        return MomentTerms(
            [ClippedParts(start, codes[start : start + PARTS]) for start in range(0, len(codes) - 1, PARTS)]
        )

    @cached_property
    def target(self) -> Target:
        """The target that sums the sampled rows' terms, apart for each period and each draw weight."""
        label = self.dataset.class_target.label
        terms = tuple(tuple(map(self.dataset.extra_code, places)) for places in self.terms.factors)
        weights = self._strata.draw_weights
        if len(weights) > 1:
            arms = " ".join(f"WHEN {weight} THEN {2 * stratum}" for stratum, weight in enumerate(weights))
            label = Key(f"{label.sql} + CASE {WEIGHT.sql} {arms} END", range(2 * len(weights)))
        return Target(label, terms)

    def of(self, sums: Integers) -> Views:
        """The views of sums of shape (..., k).

        In each period, a row that was drawn at its usual rate weighs 1.
        """
        return self.terms.views(self._by_term(sums), self._strata.weights)

    def of_all_rows(self, sums: Integers) -> tuple[Floats, ...]:
        """Each view's moments, scaled up from a sample, which may have more than its share of one period."""
        return tuple(moments * self._strata.expansions[:, None, None] for moments in self.of(sums).moments)

    def as_drawn(self, sums: Integers) -> Floats:
        """The products of the clipped parts, with each sampled row once, in shape (..., 2, 3, 3)."""
        usual = self.terms.clippings[0]
        return usual.products(self._by_term(sums)[: len(usual.pairs)].sum(axis=-2))

    def _by_term(self, sums: Integers) -> Floats:
        """The same sums in shape (terms, ..., strata, 2)."""
        shape = (*sums.shape[:-1], len(self.target.terms), len(self._strata.weights), 2)
        return np.moveaxis(sums.reshape(shape), -3, 0).astype(float)

    @cached_property
    def _strata(self) -> _Strata:
        dataset = self.dataset
        if dataset.snapshot.draw_weight is None:
            return _Strata([CERTAIN], np.ones((1, 2)), np.full(2, dataset.snapshot.expansion))
        counts = dataset.sums([WEIGHT], target=Target(dataset.class_target.label))
        greatest = np.maximum((counts.keys * (counts.values > 0)).max(axis=0), CERTAIN)
        return _Strata(counts.keys[:, 0].tolist(), counts.keys / greatest, greatest / CERTAIN)
