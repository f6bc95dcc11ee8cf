"""The coded table: the snapshot as small integers, made once and counted many times."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.engines import Engine
from sqlmine.table.bins import FINE_STEPS, BinnedCoding, bin_sql, binned_codings
from sqlmine.table.codes import NOMINAL_VALUES, Coding, ExactCoding, class_coding, nominal_coding
from sqlmine.table.folds import Folds
from sqlmine.table.profile import Profile
from sqlmine.table.snapshot import Snapshot
from sqlmine.table.summary import common_values
from sqlmine.table.weights import Weights
from sqlmine.values import ValueType

MOST_NODES = 2**31 - 1


@dataclass(frozen=True)
class CodedTable:
    """Its columns are `class`; `f0`, `f1`, ...; for a binned feature also `r0`, ...; `weight`; `fold`.

    One more, `node`, is scratch space for a `Frontier`.
    """

    snapshot: Snapshot
    name: str
    features: Sequence[Coding]
    classes: Sequence[str]
    weights: Weights | None
    folds: Folds | None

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
        """All but the fold."""
        codes = [name for place, coding in enumerate(self.features) for name in _code_columns(place, coding)]
        return ["class", *codes, *(["weight"] if self.weights else [])]

    def finest(self, feature: int) -> str:
        """The feature's code, or for a binned one its fine code."""
        if isinstance(self.features[feature], BinnedCoding):
            return f"{self.engine.dialect.cast(f'f{feature}', ValueType.INTEGER)} * {FINE_STEPS} + r{feature}"
        return f"f{feature}"


def choose_codings(profile: Profile, ordered: dict[str, bool]) -> list[Coding]:
    """A coding for each named column, given whether to treat it as ordered."""
    snapshot = profile.snapshot
    columns = [profile.columns[name] for name in ordered]
    to_bin = [column for column in columns if ordered[column.name] and not column.is_listed]
    to_list = [column.field for column in columns if not ordered[column.name] and not column.values]
    binned = {coding.field: coding for coding in binned_codings(snapshot, to_bin)}
    listed = common_values(snapshot, to_list, NOMINAL_VALUES + 1)
    return [
        binned.get(column.field) or ExactCoding(column.field, column.values)
        if ordered[column.name]
        else nominal_coding(column.field, listed.get(column.field, column.values))
        for column in columns
    ]


def code_table(
    profile: Profile, features: Sequence[Coding], weights: Weights | None, folds: Folds | None
) -> CodedTable:
    assert profile.target is not None
    snapshot, engine = profile.snapshot, profile.snapshot.engine
    dialect = engine.dialect
    engine.observer.progress("Coding the table")
    classes = class_coding(profile.target)

    raw = [f"{classes.sql(dialect)} - 1 AS class", *(folds.inputs(dialect) if folds else [])]
    narrowed = {"class": dialect.narrow("class", classes.largest)}
    for place, coding in enumerate(features):
        code = f"code{place}"
        if isinstance(coding, BinnedCoding):
            raw.append(f"{coding.fine_sql(dialect)} AS {code}")
            narrowed[f"f{place}"] = dialect.narrow(bin_sql(dialect, code), coding.largest)
            narrowed[f"r{place}"] = dialect.narrow(f"COALESCE({code} % {FINE_STEPS}, 0)", FINE_STEPS - 1)
        else:
            raw.append(f"{coding.sql(dialect)} AS {code}")
            narrowed[f"f{place}"] = dialect.narrow(code, coding.largest)
    if weights:
        raw.append(f"{weights.sql(dialect)} AS weight")
        narrowed["weight"] = "weight"

    items = [f"{sql} AS {name}" for name, sql in narrowed.items()]
    rows = snapshot.over(classes.field, *snapshot.fields.values())
    carried = ["unit"] if folds and folds.inputs(dialect) else []
    query = f"SELECT {', '.join(items + carried)} FROM (SELECT {', '.join(raw)} FROM {rows}) AS raw"
    if folds:
        folded = folds.assign(dialect, query, list(narrowed), snapshot.rows)
        fold = dialect.narrow("fold", folds.count)
        query = f"SELECT {', '.join(narrowed)}, {fold} AS fold FROM ({folded}) AS folded"
    name = engine.materialize(
        f"SELECT {dialect.narrow('0', MOST_NODES)} AS node, coded.* FROM ({query}) AS coded"
    )
    return CodedTable(snapshot, name, features, classes.values, weights, folds)


def _code_columns(place: int, coding: Coding) -> list[str]:
    return [f"f{place}", f"r{place}"] if isinstance(coding, BinnedCoding) else [f"f{place}"]
