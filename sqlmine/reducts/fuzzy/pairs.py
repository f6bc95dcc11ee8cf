"""Sums over pairs of rows, in SQL. The pairs stream through aggregates and are never stored.

They are cut into tiles by class and along one column. That leaves out the pairs that lie too far apart on
it to be alike, takes each unordered pair once, and gives an engine's threads a tile each.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from sqlmine.base.values import ValueType
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import with_draws
from sqlmine.data.sums import Rows
from sqlmine.engines import Workspace
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.model.selection import PairSums
from sqlmine.reducts.fuzzy.similarity import LARGEST, REACH, CoordinateEncoding

ANY = "1 = 1"
MOST_STRIPS = 8
ROWS_PER_STRIP = 700
WORTH_MERGING = 0.9
"""Equal rows become one weighted row if that leaves under this share of them; weights slow the sums."""

Added = int | None
"""A column to try with some base columns; None for the base alone."""


@dataclass(frozen=True)
class Tile:
    """A block of pairs of rows (x, y) that one query sums."""

    x: str
    y: str
    """Conditions on the two rows by themselves."""
    classes: str = ""
    """A condition on the classes of the pair."""
    times: int = 1
    """How often its sums count: twice if it stands for its mirror image too."""
    apart: bool = True
    """Whether the two rows of each pair are of different classes."""


class Pairs:
    """The pairs of a query's rows, which have `class`, the weight `w`, and coordinates `a0`, `a1`, ...."""

    def __init__(self, engine: Workspace, query: str, nominal: Sequence[bool]) -> None:
        self.engine = engine
        self._dialect = engine.dialect
        self._nominal = nominal
        self._edges: dict[int, list[int]] = {}
        coordinates = "".join(f"a{axis}, " for axis in range(len(nominal)))
        columns = f"{coordinates}class"
        given = engine.materialize(query)
        merged = f"SELECT {columns}, SUM(w) AS w FROM {given} GROUP BY {columns}"
        rows, weighted = engine.row(f"SELECT COUNT(*), COUNT(CASE WHEN w <> 1 THEN 1 END) FROM {given}")
        [different] = engine.row(f"SELECT COUNT(*) FROM ({merged}) AS merged")
        self.given_rows: int = rows
        self._weighted = bool(weighted) or different < WORTH_MERGING * rows
        kept = f"({merged})" if self._weighted else given
        signed = self._dialect.narrow
        weight = self._dialect.cast("w", ValueType.DOUBLE)
        self.name = engine.materialize(
            f"SELECT {coordinates}{signed('class', LARGEST)} AS class, {weight} AS w,"
            f" {signed('ROW_NUMBER() OVER (ORDER BY class)', LARGEST)} AS id FROM {kept} AS kept"
        )
        engine.discard(given)
        self._as_y = engine.copy_for_self_join(self.name)
        self._as_own = engine.copy_for_self_join(self.name)
        self._strips = min(MOST_STRIPS, 1 + different // ROWS_PER_STRIP)
        self.classes: dict[int, float] = dict(
            engine.rows(f"SELECT class, SUM(w) FROM {self.name} GROUP BY class ORDER BY class")
        )
        self.rows = sum(self.classes.values())

    @classmethod
    def of_sample(cls, dataset: Dataset, rows: Rows, rate: float, seed: int) -> Self:
        """The pairs of a stratified sample of some rows, whose coordinates are the dataset's extra codes."""
        axes = dataset.encodings.extra_codes
        weights = dataset.encodings.weights
        dialect = dataset.engine.dialect
        names = ["class", *(dataset.extra_code(axis).sql for axis in range(len(axes)))]
        weight = f"weight * {dialect.double(dataset.unit)}" if weights else "1"
        order = [*names, "weight"] if weights else names
        relation, drawn = with_draws(dataset.engine, dataset.relation(rows), order, rate, seed, dataset.rows)
        steps = Steps()
        flagged = steps.add(
            "flagged", f"SELECT {', '.join(names)}, {weight} AS w, {drawn} AS drawn", f"FROM {relation}"
        )
        nominal = [not isinstance(axis, CoordinateEncoding) for axis in axes]
        return cls(dataset.engine, steps.query(f"SELECT * FROM {flagged} WHERE drawn = 1"), nominal)

    def close(self) -> None:
        """Drop the work tables of the rows."""
        for table in {self.name, self._as_y, self._as_own}:
            self.engine.discard(table)

    def sums(self, base: Sequence[int], added: Sequence[Added], *, together: bool) -> list[PairSums]:
        """Sum the similarity of all pairs, on the base columns with each of `added`.

        Pairs of one class are summed only if `together`.
        """
        tiles = [tile for tile in self._unordered_tiles(base) if together or tile.apart]
        queries = [self._tile_sums(number, tile, base, added, self) for number, tile in enumerate(tiles)]
        return self._sum(queries, tiles, len(added))

    def sums_with(self, other: "Pairs", sets: Sequence[Sequence[int]], *, together: bool) -> list[PairSums]:
        """For each set of columns, sum the similarity of each of these rows to each row of the `other`."""
        kinds = [Tile(ANY, ANY, _classes(apart=True))]
        if together:
            kinds.append(Tile(ANY, ANY, _classes(apart=False), apart=False))
        queries = [
            self._tile_sums(index * len(kinds) + place, tile, columns, [None], other)
            for index, columns in enumerate(sets)
            for place, tile in enumerate(kinds)
        ]
        totals = {
            number: float(total or 0) / (2 * REACH) for number, total in self.engine.rows_of_all(queries)
        }
        return [
            PairSums(totals[index * len(kinds)], totals[index * 2 + 1] if together else 0.0)
            for index in range(len(sets))
        ]

    def nearest(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        """For each of `added`, sum over the rows minus the similarity of the nearest row of another class.

        With `corrected`, a row instead adds 1 less its class's share if it is nearer to its own class, minus
        that share if it is nearer to another, and 0 for a tie.
        """
        double = self._dialect.double
        shares = " ".join(
            f"WHEN {label} THEN {double(rows / self.rows)}" for label, rows in self.classes.items()
        )
        terms = [
            f"CASE WHEN hit{place} > miss{place} THEN 1 - share"
            f" WHEN hit{place} < miss{place} THEN -share ELSE 0 END"
            if corrected
            else f"miss{place} / {double(-2 * REACH)}"
            for place in range(len(added))
        ]
        sums = ", ".join(f"SUM(w * ({term}))" for term in terms)
        queries = []
        for tile in self._neighbour_tiles(base, corrected=corrected):
            steps = Steps()
            nearest = self._nearest_rows(steps, tile, base, added, corrected=corrected)
            with_shares = steps.add(
                "with_shares", f"SELECT *, CASE class {shares} END AS share", f"FROM {nearest}"
            )
            queries.append(steps.query(f"SELECT {sums}", f"FROM {with_shares}"))
        tile_totals = self.engine.rows_of_all(queries)
        return [math.fsum(total or 0 for total in column) for column in zip(*tile_totals, strict=True)]

    def _neighbour_tiles(self, base: Sequence[int], *, corrected: bool) -> list[Tile]:
        """Tiles in one of which each row meets all the rows that may be its nearest."""
        # A row's copies are its neighbours, but it is not its own.
        neighbours = "(x.id - y.id <> 0 OR x.w > 1)" if corrected else _classes(apart=True)
        class_pairs = ((self._majority, ANY if corrected else self._minority), (self._minority, ANY))
        return [
            Tile(f"{x_classes} AND {strip}", f"{y_classes} AND {band}", neighbours)
            for strip, band in self._strips_along(base)
            for x_classes, y_classes in class_pairs
        ]

    def _nearest_rows(
        self, steps: Steps, tile: Tile, base: Sequence[int], added: Sequence[Added], *, corrected: bool
    ) -> str:
        """Add a step with a row for each of the tile's rows that has any alike.

        It has the row's `class` and `w`, and for each of `added` twice the similarity in REACH of the nearest
        row of another class (`miss0`, ...) and, with `corrected`, of its own (`hit0`, ...).
        """
        same_class = "CASE WHEN x.class = y.class THEN 1 ELSE 0 END" if corrected else "0"
        pairs = self._pairs(steps, tile, base, added, self, {"id": "x.id", "same": same_class})
        similarities = {"id": "id", "same": "same"}
        sides = {"class": "class", "w": "w"}
        for place, axis in enumerate(added):
            similarities[f"r{place}"] = f"MAX({_twice_similarity(place, axis)})"
            for same, side in enumerate(("miss", "hit") if corrected else ("miss",)):
                sides[f"{side}{place}"] = f"COALESCE(MAX(CASE WHEN same = {same} THEN r{place} END), 0)"
        by_side = steps.add("nearest_by_side", *select_lines(similarities, pairs), "GROUP BY id, same")
        with_own = f"{by_side} AS nearest JOIN {self._as_own} AS own ON own.id = nearest.id"
        return steps.add("nearest_rows", *select_lines(sides, with_own), "GROUP BY own.id, class, w")

    @property
    def _majority(self) -> str:
        return f"class = {max(self.classes, key=self.classes.__getitem__, default=0)}"

    @property
    def _minority(self) -> str:
        return f"NOT ({self._majority})"

    def _unordered_tiles(self, base: Sequence[int]) -> Iterator[Tile]:
        """Tiles that together count every pair that may be alike on the base, taking mirror images once."""
        most = self._majority
        rest = self._minority
        several = len(self.classes) > 2
        within = [(most, "", False), (rest, _classes(apart=False) if several else "", False)]
        if several:
            within.append((rest, _classes(apart=True), True))
        for (strip, band), later in zip(self._strips_along(base), self._later_strips(base), strict=True):
            yield Tile(f"{most} AND {strip}", f"{rest} AND {band}", times=2)
            for rows, classes, apart in within:
                yield Tile(f"{rows} AND {strip}", f"{rows} AND {strip}", classes, 1, apart)
                if later:
                    yield Tile(f"{rows} AND {strip}", f"{rows} AND {band} AND {later}", classes, 2, apart)

    def _pivot(self, base: Sequence[int]) -> tuple[int, list[int]]:
        """The column to cut along, and the last coordinate of each strip after a first -1."""
        pivot = next((axis for axis in base if not self._nominal[axis]), 0)
        if pivot not in self._edges:
            columns = {"a": f"a{pivot}", "strip": f"NTILE({self._strips}) OVER (ORDER BY a{pivot})"}
            steps = Steps()
            in_strips = steps.add("in_strips", *select_lines(columns, self.name))
            tops = self.engine.rows(steps.query(f"SELECT MAX(a) FROM {in_strips} GROUP BY strip"))
            self._edges[pivot] = sorted({-1, *(top for (top,) in tops)})
        return pivot, self._edges[pivot]

    def _strips_along(self, base: Sequence[int]) -> Iterator[tuple[str, str]]:
        """Each strip, and the rows that may be like one in it."""
        pivot, edges = self._pivot(base)
        if pivot not in base:
            reach = LARGEST
        elif self._nominal[pivot]:
            reach = 0
        else:
            reach = REACH
        for low, high in pairwise(edges):
            strip = f"a{pivot} > {low} AND a{pivot} <= {high}"
            yield strip, f"a{pivot} > {low - reach} AND a{pivot} <= {high + reach}"

    def _later_strips(self, base: Sequence[int]) -> list[str | None]:
        """For each strip, the condition for the rows beyond it, or None for the last."""
        pivot, edges = self._pivot(base)
        return [f"a{pivot} > {high}" if high < edges[-1] else None for high in edges[1:]]

    def _pairs(
        self,
        steps: Steps,
        tile: Tile,
        base: Sequence[int],
        added: Sequence[Added],
        other: "Pairs",
        carried: dict[str, str],
    ) -> str:
        """Add a step for the pairs that are alike on the base.

        It has the `carried` columns, their distance `m` on the base, and `d0`, ... on `added`.
        """
        near = [
            f"x.a{axis} = y.a{axis}" if self._nominal[axis] else f"{self._distance(axis)} < {REACH}"
            for axis in base
        ]
        farthest = self._dialect.greatest(
            [self._distance(axis) for axis in base if not self._nominal[axis]] or ["0"]
        )
        distances = {
            f"d{place}": self._distance(axis) for place, axis in enumerate(added) if axis is not None
        }
        x_rows = steps.add("x_rows", f"SELECT * FROM {self.name} WHERE {tile.x}")
        y_rows = steps.add("y_rows", f"SELECT * FROM {other._as_y} WHERE {tile.y}")
        return steps.add(
            "pairs",
            *select_lines(carried | {"m": farthest} | distances, f"{x_rows} AS x CROSS JOIN {y_rows} AS y"),
            f"WHERE {' AND '.join(filter(None, [*near, tile.classes])) or ANY}",
        )

    def _distance(self, axis: int) -> str:
        if self._nominal[axis]:
            return f"CASE WHEN x.a{axis} = y.a{axis} THEN 0 ELSE {REACH} END"
        return f"ABS(x.a{axis} - y.a{axis})"

    def _tile_sums(
        self, number: int, tile: Tile, base: Sequence[int], added: Sequence[Added], other: "Pairs"
    ) -> str:
        weighted = self._weighted or other._weighted
        terms = (
            _twice_similarity(place, axis) + (" * w" if weighted else "") for place, axis in enumerate(added)
        )
        steps = Steps()
        pairs = self._pairs(steps, tile, base, added, other, {"w": "x.w * y.w" if weighted else "1"})
        return steps.query(f"SELECT {number}, {', '.join(f'SUM({term})' for term in terms)}", f"FROM {pairs}")

    def _sum(self, queries: Sequence[str], tiles: Sequence[Tile], width: int) -> list[PairSums]:
        totals: dict[tuple[int, bool], float] = defaultdict(float)
        for number, *sums in sorted(self.engine.rows_of_all(queries), key=lambda row: row[0]):
            for place, total in enumerate(sums):
                totals[place, tiles[number].apart] += tiles[number].times * float(total or 0) / (2 * REACH)
        return [PairSums(totals[place, True], totals[place, False]) for place in range(width)]


def _classes(apart: bool) -> str:
    """The condition that the rows of a pair are of different classes, or else of the same."""
    # As a difference this stays a filter, which is faster than the join that a comparison would become.
    return f"x.class - y.class {'<>' if apart else '='} 0"


def _twice_similarity(place: int, added: Added) -> str:
    """2·max(0, REACH - max(m, d)) for m below REACH. ABS is many times faster than GREATEST in DuckDB."""
    if added is None:
        return f"(2 * ({REACH} - m))"
    return f"({REACH} - m - ABS(d{place} - m) + ABS(d{place} - {REACH}))"
