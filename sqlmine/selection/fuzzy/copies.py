"""The copy of a table's used columns that tracking keeps, and how the table differs from it.

A copy has the class `label`, the key `k0`, ..., each axis's position or text `x0`, ..., and `drawn`, which is
1 for the rows of the sample. Equal rows are told apart by their number among the equal, `twin`.
"""

from collections.abc import Mapping, Sequence

from sqlmine.engines import Engine
from sqlmine.model.scales import Scale
from sqlmine.model.tracking import Axis, Changes, Tracking
from sqlmine.selection.fuzzy.likeness import LARGEST, coordinate_sql, position_sql
from sqlmine.selection.fuzzy.pairs import Pairs
from sqlmine.table.snapshot import Field, Snapshot
from sqlmine.table.thinning import is_drawn


def used_columns(
    snapshot: Snapshot, key: Sequence[str], axes: Sequence[Axis], scales: Mapping[str, Scale]
) -> str:
    """A query for the columns of a copy that come from the table."""
    dialect = snapshot.engine.dialect
    assert snapshot.target is not None

    def text(field: Field) -> str:
        return dialect.text(
            dialect.position(field.sql, field.type)
            if field.type.is_float
            else dialect.sortable(field.sql, field.type)
        )

    items = [
        f"{text(snapshot.target)} AS label",
        *(f"{text(snapshot.fields[name])} AS k{at}" for at, name in enumerate(key)),
    ]
    for at, axis in enumerate(axes):
        field = snapshot.fields[axis.name]
        items.append(
            f"{position_sql(dialect, field, scales.get(axis.name)) if axis.range else text(field)} AS x{at}"
        )
    return f"SELECT {', '.join(items)} FROM {snapshot.whole}"


class Comparison:
    """The rows of a table now and of its copy, each once, marked `was` and `now`."""

    def __init__(self, engine: Engine, rows: str, copy: str | None, tracking: Tracking, seed: int) -> None:
        axes = tracking.axes
        self._engine, self._dialect, self._axes = engine, engine.dialect, axes
        self._key = [f"k{at}" for at in range(len(tracking.key))]
        is_text = {
            "label": True,
            **{f"x{at}": axis.range is None for at, axis in enumerate(axes)},
            **dict.fromkeys(self._key, True),
        }
        self._names = ", ".join(is_text)
        values = ", ".join(
            f"{self._dialect.exact_text(name) if text else name} AS {name}" for name, text in is_text.items()
        )
        twin = f"ROW_NUMBER() OVER (PARTITION BY {self._names} ORDER BY label)"
        sides = [
            f"SELECT {self._names}, {twin} AS twin, 0 AS was, 1 AS now, 0 AS drawn"
            f" FROM (SELECT {values} FROM {rows}) AS fresh"
        ]
        sides += [f"SELECT {values}, twin, 1, 0, drawn FROM {copy}"] if copy else []
        # New rows are drawn at the old rate, and old ones stay as they were drawn: the sample only extends.
        order = [part for name in is_text for part in (f"CASE WHEN {name} IS NULL THEN 0 ELSE 1 END", name)]
        newly = is_drawn(self._dialect, [*order, "twin"], tracking.sample_rate, seed, within="was")
        self._name = engine.materialize(
            f"SELECT {self._names}, twin, was, now, CASE WHEN was = 1 THEN drawn ELSE {newly} END AS drawn"
            f" FROM (SELECT {self._names}, twin, MAX(was) AS was, MAX(now) AS now, MAX(drawn) AS drawn"
            f" FROM ({' UNION ALL '.join(sides)}) AS both_sides GROUP BY {self._names}, twin) AS matched"
        )
        self._sample = engine.materialize(
            f"SELECT {self._coordinates()}, was, now FROM {self._name} WHERE drawn = 1"
        )

    @property
    def new_copy(self) -> str:
        return f"SELECT {self._names}, twin, drawn FROM {self._name} WHERE now = 1"

    def changes(self) -> Changes:
        added, removed, changed = self._engine.row(
            "SELECT SUM(added), SUM(removed), SUM(CASE WHEN added < removed THEN added ELSE removed END)"
            f" FROM (SELECT SUM(now) AS added, SUM(was) AS removed FROM {self._name} WHERE was <> now"
            f" GROUP BY {', '.join(self._key) or 'was'}) AS by_key"
        )
        return Changes(
            int(added or 0) - int(changed or 0), int(removed or 0) - int(changed or 0), int(changed or 0)
        )

    def pairs(self, weight: str) -> Pairs:
        """Of the sample's rows, each with a weight made from `was` and `now`."""
        query = f"SELECT drawn.*, {weight} AS w FROM {self._sample} AS drawn WHERE {weight} <> 0"
        return Pairs(self._engine, query, [axis.range is None for axis in self._axes])

    def _coordinates(self) -> str:
        dialect = self._dialect
        items = {"class": "DENSE_RANK() OVER (ORDER BY label)"}
        for at, axis in enumerate(self._axes):
            rank = f"DENSE_RANK() OVER (ORDER BY x{at})"
            items[f"a{at}"] = coordinate_sql(dialect, f"x{at}", axis.range) if axis.range else rank
        return ", ".join(f"{dialect.narrow(sql, LARGEST)} AS {name}" for name, sql in items.items())
