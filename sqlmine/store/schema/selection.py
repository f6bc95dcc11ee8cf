"""The stored rows of a selection of columns, and of what a tracked one keeps."""

from collections.abc import Iterator

from sqlmine.model.selection import Approximation, Axis, PairSums, Selection, Step, Tracking
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.objectives import confusion_records, read_class_validation
from sqlmine.store.schema.rules import CONFUSION
from sqlmine.store.schema.storage import Layout, Storage, StoredRows, list_of
from sqlmine.store.schema.tables import FLAG, INTEGER, NAMES, NUMBER, TEXT, Record, Table

STEPS = Table(
    "sqlmine_selections",
    step=INTEGER,
    column_name=TEXT.of("column"),
    score=NUMBER,
    accuracy=NUMBER,
    selected=FLAG,
    core=FLAG.of("is_core"),
    mu_plus=NUMBER,
)
APPROXIMATIONS = Table(
    "sqlmine_approximations",
    ordinal=INTEGER,
    **{"class": TEXT.of("label")},
    lower_rows=NUMBER.of("lower"),
    upper_rows=NUMBER.of("upper"),
)
AXES = Table(
    "sqlmine_tracking",
    ordinal=INTEGER,
    column_name=TEXT.of("name"),
    low=NUMBER,
    high=NUMBER,
    reduct_step=INTEGER,
)
DISTANCES = Table("sqlmine_distances", ordinal=INTEGER, column_set=NAMES, apart=NUMBER, together=NUMBER)


def _axis_records(tracking: Tracking | None, _: object) -> Iterator[Record]:
    if tracking:
        steps = {place: step for step, place in enumerate(tracking.reduct, 1)}
        for place, axis in enumerate(tracking.axes):
            low, high = axis.range or (None, None)
            yield AXES.record(axis, ordinal=place + 1, low=low, high=high, reduct_step=steps.get(place))


def _distance_records(tracking: Tracking | None, _: object) -> Iterator[Record]:
    if tracking:
        for ordinal, (places, sums) in enumerate(tracking.sums.items(), 1):
            names = [tracking.axes[place].name for place in sorted(places)]
            yield DISTANCES.record(sums, ordinal=ordinal, column_set=names)


def _read_tracking(stored_rows: StoredRows) -> Tracking | None:
    if stored_rows.head["copy_table"] is None:
        return None
    types = {column.name: column.type for column in stored_rows.value("columns")}
    rows = stored_rows.rows(AXES)
    names = [row["column_name"] for row in rows]
    distances = stored_rows.rows(DISTANCES)
    axes = tuple(
        Axis(name, types[name], None if row["low"] is None else (row["low"], row["high"]))
        for name, row in zip(names, rows, strict=True)
    )
    steps = sorted((row["reduct_step"], place) for place, row in enumerate(rows) if row["reduct_step"])
    sums = {frozenset(map(names.index, row["column_set"])): row.build(PairSums) for row in distances}
    reduct = tuple(place for _, place in steps)
    return stored_rows.head.build(Tracking, "tracking", axes=axes, reduct=reduct, sums=sums)


SELECTION = Layout(
    Selection,
    STEPS,
    {
        **COMMON_FIELDS,
        "validation": Storage(
            read_class_validation, {CONFUSION: lambda validation, _: confusion_records(validation)}
        ),
        "steps": list_of(Step, STEPS),
        "approximations": list_of(Approximation, APPROXIMATIONS),
        "tracking": Storage(_read_tracking, {AXES: _axis_records, DISTANCES: _distance_records}),
    },
)
