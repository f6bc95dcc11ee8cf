"""A selection of columns, what a tracked one keeps in order to be refreshed, and their stored rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlmine.base.values import ValueType
from sqlmine.model.models import Model
from sqlmine.model.storage import Storage, StoredRows, list_of, stored
from sqlmine.model.tables import FLAG, INTEGER, NAMES, NUMBER, TEXT, Record, Table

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


@dataclass(frozen=True)
class Step:
    """A column in the order of a selection."""

    column: str
    score: float
    """The method's measure: of this column for g3, and for the others once this column is added."""
    accuracy: float | None
    """The accuracy of the columns up to this one, if the wrapper tried them."""
    selected: bool
    is_core: bool | None = None
    mu_plus: float | None = None
    """The μ⁺ of this column alone, where that gave the order."""


@dataclass(frozen=True)
class Approximation:
    """The rows that the selected columns show to be certainly, and possibly, of a class."""

    label: str
    lower: float
    upper: float


ColumnSet = frozenset[int]
"""Places in a sequence of axes."""


@dataclass(frozen=True)
class Axis:
    """A column by which rows are compared."""

    name: str
    type: ValueType
    range: tuple[float, float] | None
    """The least and greatest position when it was first read; None for a nominal column."""


@dataclass(frozen=True)
class PairSums:
    """Similarity, summed over ordered pairs of rows."""

    apart: float
    """The sum over the pairs of different classes."""
    together: float
    """The sum over the other pairs, a row with itself included. 0 where the measure does not need it."""

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(self.apart + other.apart, self.together + other.together)


@dataclass(frozen=True)
class Tracking:
    """What a selection keeps, so that it can be refreshed from the rows that changed."""

    copy: str
    """The table that holds the rows as they were."""
    key: tuple[str, ...]
    sample_rate: float
    axes: tuple[Axis, ...]
    reduct: tuple[int, ...]
    """The filter's own choice, from which the wrapper's may differ."""
    sums: Mapping[ColumnSet, PairSums]


@dataclass(frozen=True)
class Changes:
    """The rows and columns that a refresh found to differ."""

    added: int
    removed: int
    changed: int
    """The rows that changed, which only a key shows. Without one, such a row is removed and added."""
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    """The columns that joined and left the selection."""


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


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection(Model):
    """The columns that matter for a target, and the steps by which they were chosen."""

    kind = "selection"
    main_table = STEPS

    steps: tuple[Step, ...] = stored(list_of(Step, STEPS))
    approximations: tuple[Approximation, ...] = stored(list_of(Approximation, APPROXIMATIONS), tuple)
    tracking: Tracking | None = stored(
        Storage(_read_tracking, {AXES: _axis_records, DISTANCES: _distance_records}), lambda: None
    )

    @property
    def selected(self) -> list[str]:
        """The names of the chosen columns, in the order in which they were added."""
        return [step.column for step in self.steps if step.selected]

    @property
    def gamma(self) -> float | None:
        """The share of the rows whose class the selected columns settle."""
        if not self.approximations:
            return None
        return sum(approximation.lower for approximation in self.approximations) / self.row_count
