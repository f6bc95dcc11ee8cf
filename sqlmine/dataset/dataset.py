"""The dataset: a source's rows as small integers, coded once and summed many times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.dataset.encodings import Encoding, NominalEncoding
from sqlmine.dataset.folds import FoldAssignment, with_draws
from sqlmine.dataset.sums import Key, Rows, Sums, Target
from sqlmine.dataset.weights import HEAVIEST, Weights
from sqlmine.engines import Engine
from sqlmine.profile.clustering import Clustering
from sqlmine.source.sampling import CERTAIN
from sqlmine.source.snapshot import Snapshot
from sqlmine.values import ValueType

WEIGHT = Key("weight", range(HEAVIEST + 1))
FIRST_PIECE = Key("is_row", range(2))
"""Where the folds split counts, a row is held in pieces, and this is 1 in the first."""


@dataclass(frozen=True)
class Encodings:
    """How a row becomes integers, in the columns `f0`, `f1`, ..., `class`, `weight` and `a0`, `a1`, ....

    A binned feature also has the row's place within its bin, in `r0`, `r1`, ....
    """

    features: Sequence[Encoding]
    classes: NominalEncoding | None = None
    """Without it, all rows are of one class."""
    weights: Weights | None = None
    extra_codes: Sequence[Encoding] = ()
    """Further codes that a method needs, and that no tree splits on."""

    @property
    def cluster_weight_steps(self) -> int:
        """Fewer beside row weights, since the product of the two must stay small enough to sum."""
        return 64 if self.weights else 4096

    def most_weight(self, rows: int, clustering: Clustering | None) -> float:
        """A bound on the total integer weight of the rows, also as evidence."""
        weight = self.weights.total if self.weights else rows
        return weight * (self.cluster_weight_steps if clustering and clustering.cap else 1)


@dataclass(frozen=True)
class Dataset:
    engine: Engine
    """The engine that holds the coded rows. It need not be the source's."""
    table: str
    """It has the columns of `encodings` and of the keys below, `fold`, and a `Frontier`'s `node`."""
    rows: int
    encodings: Encodings
    folds: FoldAssignment | None
    snapshot: Snapshot
    row_term: tuple[Key, ...] = ()
    """The term that counts the source's rows."""
    cluster_weight: Key | None = None
    """Where some cluster is oversized: how much of a row's weight is evidence, out of its largest value."""
    _totals: dict[object, Sums] = field(default_factory=dict, init=False, compare=False)

    def sums(
        self,
        by: Sequence[Key],
        rows: Rows = Rows.ALL,
        target: Target | None = None,
        *,
        each: Sequence[Key] = (),
        limit: int | None = None,
    ) -> Sums:
        """The sums of a target over some rows, grouped by the keys `by`. By default, of the classes.

        With `each`, the rows are grouped by `by` and by each of those keys in turn, in as few scans as the
        engine allows. With `limit`, about that many cells are fetched at most.
        """
        size, target = rows.count or self.rows, target or self.class_target
        sums = Sums(self.engine, self.relation(rows), size, tuple(by), tuple(each), target, limit)
        # The audit, the levels and a tree's root all start from the same sums over whole folds.
        return sums if by or rows.table else self._totals.setdefault(sums, sums)

    @property
    def features(self) -> Sequence[Encoding]:
        return self.encodings.features

    @property
    def names(self) -> list[str]:
        """The features' column names."""
        return [feature.field.name for feature in self.features]

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.encodings.classes.values) if self.encodings.classes else ("",)

    @property
    def unit(self) -> float:
        """Weights are integers. One of them counts as this many rows."""
        return self.encodings.weights.unit if self.encodings.weights else 1.0

    @cached_property
    def class_target(self) -> Target:
        """The weight of each class."""
        weight = (WEIGHT,) if self.encodings.weights else ()
        return Target(Key("class", range(len(self.classes))), (weight,), self.unit)

    @cached_property
    def expansion(self) -> Floats | float:
        """How many of the source's rows a row stands for. By class, if rare ones were drawn more heavily."""
        if self.snapshot.draw_weight is None:
            return self.snapshot.expansion
        [sums] = self.sums((), target=Target(self.class_target.label, ((WEIGHT,), ()))).values
        weights, rows = sums.reshape(2, -1)
        by_class: Floats = weights / np.maximum(rows, 1) / CERTAIN
        return np.maximum(by_class, 1)

    def capped(self, target: Target) -> Target:
        """The target as evidence: a sampled row counts once, and those of an oversized cluster less."""
        if self.snapshot.draw_weight:
            terms = tuple(tuple(key for key in term if key != WEIGHT) for term in target.terms)
            target = Target(target.label, terms, target.unit / self.unit)
        if self.cluster_weight is None:
            return target
        terms = tuple((self.cluster_weight, *term) for term in target.terms)
        return Target(target.label, terms, target.unit / self.cluster_weight.values[-1])

    @property
    def weight_columns(self) -> list[str]:
        """The class, and all that says how much a row counts."""
        columns = [*self.class_target.columns, *self.capped(self.class_target).columns]
        return [*dict.fromkeys(columns), *(key.sql for key in self.row_term)]

    def code(self, feature: int) -> Key:
        return Key(f"f{feature}", range(self.features[feature].largest + 1))

    def extra_code(self, place: int) -> Key:
        return Key(f"a{place}", range(self.encodings.extra_codes[place].largest + 1))

    def fine_code_sql(self, feature: int) -> str:
        if (steps := self.features[feature].steps) == 1:
            return f"f{feature}"
        return f"{self.engine.dialect.cast(f'f{feature}', ValueType.INTEGER)} * {steps} + r{feature}"

    def relation(self, rows: Rows) -> str:
        """The rows as SQL, to follow FROM."""
        return (rows.table or self.table) + (f" WHERE {rows.condition}" if rows.condition else "")

    @property
    def feature_columns(self) -> list[str]:
        prefixes = ("fr" if feature.steps > 1 else "f" for feature in self.features)
        return [f"{prefix}{place}" for place, own in enumerate(prefixes) for prefix in own]

    def sample(self, rows: int, seed: int) -> Self:
        """A stratified sample of about that many rows, each in the fold that it had."""
        if self.rows <= rows:
            return self
        names = ["class", *["fold"] * bool(self.folds), *self.feature_columns, *self.weight_columns[1:]]
        names += [f"a{place}" for place in range(len(self.encodings.extra_codes))]
        relation, drawn = with_draws(self.engine, self.table, names, rows / self.rows, seed, self.rows)
        flagged = f"SELECT *, {drawn} AS drawn FROM {relation}"
        query = f"SELECT node, {', '.join(names)} FROM ({flagged}) AS flagged WHERE drawn = 1"
        return self._subset(query, rows)

    def head(self, rows: int) -> Self:
        """Any rows, as the engine finds them. They may refute something, but prove nothing."""
        return self._subset(f"SELECT * FROM {self.table} LIMIT {rows}", rows)

    def _subset(self, query: str, rows: int) -> Self:
        return replace(self, table=self.engine.materialize(query), rows=rows)
