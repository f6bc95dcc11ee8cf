"""The dataset: a source's rows as small integers, coded once and summed many times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.values import ValueType
from sqlmine.columns.clustering import Clustering
from sqlmine.data.encodings import Encoding, NominalEncoding
from sqlmine.data.folds import FoldAssignment, with_draws
from sqlmine.data.sums import Key, Rows, Sums, Target
from sqlmine.data.weights import HEAVIEST, Weights
from sqlmine.engines import Workspace
from sqlmine.engines.steps import Steps
from sqlmine.source.sampling import CERTAIN
from sqlmine.source.snapshot import Snapshot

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
        """The largest cluster weight: less beside row weights, whose product with it must still be summed."""
        return 64 if self.weights else 4096

    def most_weight(self, rows: int, clustering: Clustering | None) -> float:
        """A bound on the total integer weight of the rows, also as evidence."""
        weight = self.weights.total if self.weights else rows
        return weight * (self.cluster_weight_steps if clustering and clustering.cap else 1)


@dataclass(frozen=True)
class Dataset:
    """A work table of coded rows, with how they were coded and the snapshot that they came from."""

    engine: Workspace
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
        row_estimate = rows.count or self.rows
        target = target or self.class_target
        sums = Sums(self.engine, self.relation(rows), row_estimate, tuple(by), tuple(each), target, limit)
        if by or rows.table:
            return sums
        # The audit, the levels and a tree's root all start from the same sums over whole folds.
        return self._totals.setdefault(sums, sums)

    @property
    def features(self) -> Sequence[Encoding]:
        """The encodings of the features. A feature is known by its place among them."""
        return self.encodings.features

    @property
    def names(self) -> list[str]:
        """The features' column names."""
        return [feature.field.name for feature in self.features]

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes' names, in the order of their labels. Without classes, one empty name."""
        return tuple(self.encodings.classes.values) if self.encodings.classes else ("",)

    @property
    def unit(self) -> float:
        """How many rows an integer weight of 1 counts as."""
        return self.encodings.weights.unit if self.encodings.weights else 1.0

    @cached_property
    def class_target(self) -> Target:
        """The target that sums the weight of each class."""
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
        """The names of the class's column, and of all those that say how much a row counts."""
        columns = [*self.class_target.columns, *self.capped(self.class_target).columns]
        return [*dict.fromkeys(columns), *(key.sql for key in self.row_term)]

    def code(self, feature: int) -> Key:
        """The key that groups rows by a feature's code."""
        return Key(f"f{feature}", range(self.features[feature].largest + 1))

    def extra_code(self, place: int) -> Key:
        """The key that groups rows by one of the extra codes."""
        return Key(f"a{place}", range(self.encodings.extra_codes[place].largest + 1))

    def fine_code_sql(self, feature: int) -> str:
        """SQL for a feature's fine code in a coded row, which is its plain code unless it is binned."""
        code = f"f{feature}"
        steps = self.features[feature].steps
        if steps == 1:
            return code
        return f"{self.engine.dialect.cast(code, ValueType.INTEGER)} * {steps} + r{feature}"

    def relation(self, rows: Rows) -> str:
        """The rows as SQL, to follow FROM."""
        table = rows.table or self.table
        return f"{table} WHERE {rows.condition}" if rows.condition else table

    @property
    def feature_columns(self) -> list[str]:
        """The names of the columns that hold the features' codes, and the rows' places within bins."""
        columns = []
        for feature, encoding in enumerate(self.features):
            columns.append(f"f{feature}")
            if encoding.steps > 1:
                columns.append(f"r{feature}")
        return columns

    def sample(self, rows: int, seed: int) -> Self:
        """A stratified sample of about that many rows, each in the fold that it had."""
        if self.rows <= rows:
            return self
        names = ["class"]
        if self.folds:
            names.append("fold")
        names += self.feature_columns
        names += self.weight_columns[1:]  # the first is the class
        names += [f"a{place}" for place in range(len(self.encodings.extra_codes))]
        relation, drawn = with_draws(self.engine, self.table, names, rows / self.rows, seed, self.rows)
        steps = Steps()
        flagged = steps.add("flagged", f"SELECT *, {drawn} AS drawn", f"FROM {relation}")
        query = steps.query(f"SELECT node, {', '.join(names)}", f"FROM {flagged} WHERE drawn = 1")
        return self._subset(query, rows)

    def head(self, rows: int) -> Self:
        """A dataset of the first rows that the engine finds. They may refute something, but prove nothing."""
        return self._subset(f"SELECT * FROM {self.table} LIMIT {rows}", rows)

    def _subset(self, query: str, rows: int) -> Self:
        return replace(self, table=self.engine.materialize(query), rows=rows)
