"""The coded table: the snapshot as small integers, made once and counted many times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING

from sqlmine.engines import Engine
from sqlmine.table.bins import binned_codings
from sqlmine.table.codes import (
    NOMINAL_VALUES,
    Coding,
    ExactCoding,
    OrderedCoding,
    class_coding,
    nominal_coding,
)
from sqlmine.table.folds import Folds
from sqlmine.table.mixed_codes import MixedCoding
from sqlmine.table.profile import Profile
from sqlmine.table.snapshot import Snapshot
from sqlmine.table.summary import common_values
from sqlmine.table.thinning import is_drawn
from sqlmine.table.weights import Weights
from sqlmine.values import ValueType

if TYPE_CHECKING:
    from sqlmine.table.counts import Counts

MOST_NODES = 2**31 - 1


@dataclass(frozen=True)
class CodedTable:
    """Its columns are `class`; `f0`, `f1`, ...; for a binned feature also `r0`, ...; `weight`; `fold`.

    One more, `node`, is scratch space for a `Frontier`.
    """

    snapshot: Snapshot
    name: str
    rows: int
    features: Sequence[Coding]
    classes: Sequence[str]
    weights: Weights | None
    folds: Folds | None
    aides: Sequence[Coding] = ()
    """The columns `a0`, `a1`, ...: further codes that a method needs and no tree splits on."""
    counted: dict[tuple[int, ...], "Counts"] = field(default_factory=dict, compare=False)
    """The counts of some folds, once taken."""

    @property
    def engine(self) -> Engine:
        return self.snapshot.engine

    @property
    def unit(self) -> float:
        """How many rows one unit of `measure` counts as."""
        return self.weights.unit if self.weights else 1.0

    @property
    def measure(self) -> str:
        """The aggregate that counts rows by their weight."""
        return self.engine.dialect.narrow("SUM(weight)", 2**62) if self.weights else "COUNT(*)"

    @property
    def columns(self) -> list[str]:
        """Those that growing a tree needs."""
        codes = [name for place, coding in enumerate(self.features) for name in _code_columns(place, coding)]
        return ["class", *codes, *(["weight"] if self.weights else [])]

    def part(self, folds: Sequence[int]) -> str:
        """The rows of some folds, for a FROM clause. With no folds, all rows."""
        where = f" WHERE fold IN ({', '.join(map(str, folds))})" if folds else ""
        return f"(SELECT * FROM {self.name}{where}) AS part"

    def thinned(self, rows: int, seed: int) -> "CodedTable":
        """A stratified sample of about that many rows, each in the fold that it had."""
        if self.rows <= rows:
            return self
        names = [
            *self.columns,
            *(f"a{at}" for at in range(len(self.aides))),
            *(["fold"] if self.folds else []),
        ]
        order = ["class", *(["fold"] if self.folds else []), *names]
        drawn = is_drawn(self.engine.dialect, list(dict.fromkeys(order)), rows / self.rows, seed)
        name = self.engine.materialize(
            f"SELECT node, {', '.join(names)} FROM (SELECT coded.*, {drawn} AS drawn"
            f" FROM {self.name} AS coded) AS flagged WHERE drawn = 1"
        )
        return replace(self, name=name, rows=rows, counted={})

    def finest(self, feature: int) -> str:
        """The feature's code, or for a binned one its fine code."""
        if (steps := self.features[feature].steps) == 1:
            return f"f{feature}"
        return f"{self.engine.dialect.cast(f'f{feature}', ValueType.INTEGER)} * {steps} + r{feature}"


class Treatment(Enum):
    NOMINAL = auto()
    ORDERED = auto()
    MIXED = auto()
    NUMBERS_ONLY = auto()
    """A mixed column whose words count as missing."""


def choose_codings(profile: Profile, treatments: Mapping[str, Treatment]) -> list[Coding]:
    """A coding for each named column."""
    ordered = [profile.columns[name] for name, how in treatments.items() if how is Treatment.ORDERED]
    mixed = {
        name: profile.mixed[name]
        for name, how in treatments.items()
        if how in (Treatment.MIXED, Treatment.NUMBERS_ONLY)
    }
    nominal = [profile.columns[name] for name, how in treatments.items() if how is Treatment.NOMINAL]

    numbers = [*ordered, *(column.numbers for column in mixed.values() if column.numbers.present)]
    by_order: dict[str, OrderedCoding] = {one.name: ExactCoding(one.field, one.values) for one in numbers}
    by_order |= {
        one.field.name: one
        for one in binned_codings(profile.snapshot, [one for one in numbers if not one.is_listed])
    }
    listed = common_values(
        profile.snapshot, [one.field for one in nominal if not one.values], NOMINAL_VALUES + 1
    )

    codings: dict[str, Coding] = dict(by_order)
    codings |= {one.name: nominal_coding(one.field, listed.get(one.field, one.values)) for one in nominal}
    for name, column in mixed.items():
        terms = column.terms if treatments[name] is Treatment.MIXED else ()
        codings[name] = MixedCoding(
            profile.columns[name].field, replace(column, terms=terms), by_order.get(name)
        )
    return [codings[name] for name in treatments]


def code_table(
    profile: Profile,
    features: Sequence[Coding],
    weights: Weights | None = None,
    folds: Folds | None = None,
    aides: Sequence[Coding] = (),
) -> CodedTable:
    """Without a target, all rows are of one class."""
    snapshot, engine = profile.snapshot, profile.snapshot.engine
    dialect = engine.dialect
    engine.observer.progress("Coding the table")
    classes = class_coding(profile.target) if profile.target else None

    raw = [
        f"{classes.sql(dialect) if classes else 1} - 1 AS class",
        *(folds.inputs(dialect) if folds else []),
    ]
    narrowed = {"class": dialect.narrow("class", classes.largest if classes else 0)}
    for place, coding in enumerate(features):
        code = f"code{place}"
        raw.append(f"{coding.sql(dialect)} AS {code}")
        if coding.steps == 1:
            narrowed[f"f{place}"] = dialect.narrow(code, coding.largest)
        else:
            narrowed[f"f{place}"] = dialect.narrow(dialect.divide(code, coding.steps), coding.largest)
            narrowed[f"r{place}"] = dialect.narrow(f"{code} % {coding.steps}", coding.steps - 1)
    for place, coding in enumerate(aides):
        raw.append(f"{coding.sql(dialect)} AS aide{place}")
        narrowed[f"a{place}"] = dialect.narrow(f"aide{place}", coding.largest)
    if weights:
        raw.append(f"{weights.sql(dialect)} AS weight")
        narrowed["weight"] = "weight"

    items = [f"{sql} AS {name}" for name, sql in narrowed.items()]
    carried = ["unit"] if folds and folds.inputs(dialect) else []
    query = f"SELECT {', '.join(items + carried)} FROM (SELECT {', '.join(raw)} FROM {snapshot.whole}) AS raw"
    if folds:
        folded = folds.assign(dialect, query, list(narrowed), snapshot.rows)
        fold = dialect.narrow("fold", folds.count)
        query = f"SELECT {', '.join(narrowed)}, {fold} AS fold FROM ({folded}) AS folded"
    name = engine.materialize(
        f"SELECT {dialect.narrow('0', MOST_NODES)} AS node, coded.* FROM ({query}) AS coded"
    )
    return CodedTable(
        snapshot, name, snapshot.rows, features, classes.values if classes else ("",), weights, folds, aides
    )


def _code_columns(place: int, coding: Coding) -> list[str]:
    return [f"f{place}", f"r{place}"] if coding.steps > 1 else [f"f{place}"]
