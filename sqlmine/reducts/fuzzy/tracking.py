"""Tracking: keeping the distance current as rows come and go (IFW_FDAR_AdObj, and its counterpart).

Changes are found against a copy of the used columns. It has the class `label`, the key `k0`, ..., each axis's
position or text `x0`, ..., any `weight`, and `drawn`, which is 1 for the rows of the sample. Equal rows are
told apart by their number among the equal, `twin`.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from sqlmine.base.errors import SqlmineError
from sqlmine.columns.scales import Scale
from sqlmine.data.folds import with_draws
from sqlmine.engines import Workspace
from sqlmine.engines.steps import Steps
from sqlmine.model.selection import Axis, Changes, ColumnSet, PairSums, Selection, Tracking
from sqlmine.reducts.fuzzy.filter import FuzzyFilter, Greedy
from sqlmine.reducts.fuzzy.measures import Distance
from sqlmine.reducts.fuzzy.pairs import Pairs
from sqlmine.reducts.fuzzy.similarity import LARGEST, coordinate_sql, position_sql
from sqlmine.reducts.wrapper import Ranking
from sqlmine.source.snapshot import Field, Snapshot


def used_columns(
    snapshot: Snapshot,
    key: Sequence[str],
    axes: Sequence[Axis],
    scales: Mapping[str, Scale],
    weight: Field | None,
) -> str:
    """A query for the columns of a copy that come from the table."""
    dialect = snapshot.engine.dialect
    assert snapshot.target is not None

    def text(field: Field) -> str:
        exact = dialect.position if field.type.is_float else dialect.sortable
        return dialect.text(exact(field.sql, field.type))

    items = [f"{text(snapshot.target)} AS label"]
    items += [f"{text(snapshot.fields[name])} AS k{place}" for place, name in enumerate(key)]
    for place, axis in enumerate(axes):
        field = snapshot.fields[axis.name]
        sql = position_sql(dialect, field, scales.get(axis.name)) if axis.range else text(field)
        items.append(f"{sql} AS x{place}")
    if weight:
        items.append(f"{dialect.position(weight.sql, weight.type)} AS weight")
    return f"SELECT {', '.join(items)} FROM {snapshot.whole}"


class Comparison:
    """The rows of a table now and of its copy, each once, marked `was` and `now`."""

    def __init__(
        self,
        engine: Workspace,
        rows: str,
        copy: str | None,
        tracking: Tracking,
        seed: int,
        weight_unit: float | None,
    ) -> None:
        """`weight_unit` is the rows that a weight of 1 counts as, or None if there are no weights."""
        axes = tracking.axes
        weight = f"weight * {engine.dialect.double(weight_unit)}" if weight_unit else "1"
        self.engine = engine
        self._dialect = engine.dialect
        self._axes = axes
        self._key = [f"k{place}" for place in range(len(tracking.key))]
        is_text = {"label": True} | {f"x{place}": axis.range is None for place, axis in enumerate(axes)}
        is_text |= dict.fromkeys(self._key, True)
        if weight_unit:
            is_text["weight"] = False
        self._names = ", ".join(is_text)
        values = ", ".join(
            f"{self._dialect.exact_text(name) if text else name} AS {name}" for name, text in is_text.items()
        )
        twin = f"ROW_NUMBER() OVER (PARTITION BY {self._names} ORDER BY label)"
        steps = Steps()
        fresh = steps.add("fresh", f"SELECT {values}", f"FROM {rows}")
        sides = [f"SELECT {self._names}, {twin} AS twin, 0 AS was, 1 AS now, 0 AS drawn FROM {fresh}"]
        if copy:
            sides += ["UNION ALL", f"SELECT {values}, twin, 1, 0, drawn FROM {copy}"]
        both_sides = steps.add("both_sides", *sides)
        matched = steps.add(
            "matched",
            f"SELECT {self._names}, twin, MAX(was) AS was, MAX(now) AS now, MAX(drawn) AS drawn",
            f"FROM {both_sides}",
            f"GROUP BY {self._names}, twin",
        )
        # New rows are drawn at the old rate, and old ones stay as they were drawn: the sample only extends.
        order = [part for name in is_text for part in (f"CASE WHEN {name} IS NULL THEN 0 ELSE 1 END", name)]
        order = ["was", *order, "twin"]  # the new rows come first
        matched, newly = with_draws(engine, matched, order, tracking.sample_rate, seed, math.inf, steps)
        self._name = engine.materialize(
            steps.query(
                f"SELECT {self._names}, twin, was, now,",
                f"  CASE WHEN was = 1 THEN drawn ELSE {newly} END AS drawn",
                f"FROM {matched}",
            )
        )
        self._sample = engine.materialize(
            f"SELECT {self._coordinates()}, {weight} AS row_weight, was, now"
            f" FROM {self._name} WHERE drawn = 1"
        )

    @property
    def new_copy(self) -> str:
        """A query for the copy to keep for the next refresh: the rows that the table has now."""
        return f"SELECT {self._names}, twin, drawn FROM {self._name} WHERE now = 1"

    def changes(self) -> Changes:
        """Count the rows that were added, removed and changed. Only a key can show that a row changed."""
        counts = self.engine.row(
            "SELECT SUM(added), SUM(removed), SUM(CASE WHEN added < removed THEN added ELSE removed END)"
            f" FROM (SELECT SUM(now) AS added, SUM(was) AS removed FROM {self._name} WHERE was <> now"
            f" GROUP BY {', '.join(self._key) or 'was'}) AS by_key"
        )
        added, removed, changed = (int(count or 0) for count in counts)
        return Changes(added - changed, removed - changed, changed)

    def pairs(self, weight: str) -> Pairs:
        """The pairs of the sample's rows, each row with a `weight` that is SQL over `was` and `now`."""
        weight = f"({weight}) * row_weight"
        query = f"SELECT drawn.*, {weight} AS w FROM {self._sample} AS drawn WHERE {weight} <> 0"
        return Pairs(self.engine, query, [axis.range is None for axis in self._axes])

    def _coordinates(self) -> str:
        dialect = self._dialect
        items = {"class": "DENSE_RANK() OVER (ORDER BY label)"}
        for place, axis in enumerate(self._axes):
            rank = f"DENSE_RANK() OVER (ORDER BY x{place})"
            items[f"a{place}"] = coordinate_sql(dialect, f"x{place}", axis.range) if axis.range else rank
        return ", ".join(f"{dialect.narrow(sql, LARGEST)} AS {name}" for name, sql in items.items())


def first_ranking(comparison: Comparison, blank: Tracking, ranker: FuzzyFilter) -> tuple[Tracking, Ranking]:
    """The filter's ranking, and the tracking with the reduct and the sums that a refresh starts from."""
    with closing(comparison.pairs("now")) as pairs:
        distance = Distance(pairs, {}, together=ranker.corrected)
        search = ranker.search(distance, len(blank.axes))
        ranking = ranker.ranking(search, pairs.given_rows if blank.sample_rate < 1 else None)
        reduct = ranking.prefix(ranking.size)
        sums = _sums_to_keep(search, distance, list(ranking.scores), reduct)
    return replace(blank, reduct=reduct, sums=sums), ranking


def revised_ranking(
    comparison: Comparison, old: Tracking, ranker: FuzzyFilter, model: Selection, changes: Changes
) -> tuple[Tracking, Ranking]:
    """Update the sums, extend the reduct if it now falls short, and after removals drop what is spare."""
    names = [axis.name for axis in old.axes]
    order = [names.index(step.column) for step in model.steps]
    sums = _updated_sums(comparison, old.sums, together=ranker.corrected)
    with closing(comparison.pairs("now")) as pairs:
        if len(pairs.classes) < 2:
            raise SqlmineError(f"The rows of {model.source} now have one class only. Nothing was changed.")
        distance = Distance(pairs, sums, together=ranker.corrected)
        search = ranker.search(distance, len(names))
        reduct = search.extended(old.reduct)
        if changes.removed or changes.changed:
            reduct = search.without_spares(reduct)
        order = _revised_order(order, len(model.selected), old.reduct, reduct)
        sample_rows = pairs.given_rows if old.sample_rate < 1 else None
        ranking = Ranking(search.steps(order), len(reduct), sample_rows=sample_rows)
        sums = _sums_to_keep(search, distance, order, reduct)
    return replace(old, reduct=tuple(reduct), sums=sums), ranking


def _updated_sums(
    comparison: Comparison, sums: Mapping[ColumnSet, PairSums], *, together: bool
) -> dict[ColumnSet, PairSums]:
    """The sums after the change, from only the pairs that have a changed row.

    With δ = +1 for an added row and -1 for a removed one, a sum over pairs grows by
    Σ δ(x)·(old(y) + new(y))·q(x, y). That is Thien's 2·Σ(S, old) + Σ(S, S) for rows added, and
    -2·Σ(S, old) + Σ(S, S) for rows removed.
    """
    with closing(comparison.pairs("now - was")) as changed, closing(comparison.pairs("now + was")) as either:
        growth = changed.sums_with(either, [sorted(columns) for columns in sums], together=together)
    return {columns: sums[columns] + more for columns, more in zip(sums, growth, strict=True)}


def _sums_to_keep(
    search: Greedy, distance: Distance, order: Sequence[int], reduct: Sequence[int]
) -> dict[ColumnSet, PairSums]:
    """The sums that show, without a pass over all pairs, whether a reduct must be revised."""
    everything = range(search.columns)
    sets = [order[:size] for size in range(1, len(order) + 1)]
    sets += [reduct, *([other for other in reduct if other != column] for column in reduct)]
    sets += [[*reduct, column] for column in everything] if search.corrected else [everything]
    for columns in sets:
        distance.score(list(dict.fromkeys(columns)), corrected=False)
    return {frozenset(columns): distance.known[frozenset(columns)] for columns in sets if columns}


def _revised_order(order: Sequence[int], selected: int, old: Sequence[int], new: Sequence[int]) -> list[int]:
    """The order of the columns once the reduct `old` has become `new`. Its additions extend the selection."""
    stays = [column for column in order if column in new or column not in old]
    head = [column for column in stays if column in order[:selected]]
    return list(dict.fromkeys([*head, *(column for column in new if column not in old), *stays]))
