"""The stored format, which follows from the result types, and the steps from each format to the next."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from sqlmine.engines.zones import portable_zone
from sqlmine.errors import SqlmineError
from sqlmine.results.columns import COLUMNS
from sqlmine.results.diffs import Diff
from sqlmine.results.models import MODELS, DependencyModel, Model, ProfileModel, TermsModel
from sqlmine.results.predictors import CLASSES, RULES, RuleSet, Tree
from sqlmine.results.recipes import DERIVED
from sqlmine.results.scorecards import Scorecard
from sqlmine.results.selection import STEPS, Selection
from sqlmine.results.storage import Reader, storages
from sqlmine.results.tables import Record
from sqlmine.values import ValueType

KINDS = {
    kind.kind: kind
    for kind in (ProfileModel, TermsModel, DependencyModel, Tree, RuleSet, Scorecard, Selection, Diff)
}

_TABLES = [table for kind in KINDS.values() for own in storages(kind).values() for table in own.writers]
TABLES = {table.name: {name: one.type for name, one in table.columns.items()} for table in (*_TABLES, MODELS)}
"""Each stored table's columns after `model`. The head table is last, since its row makes a result exist."""
Records = Mapping[str, Sequence[Record]]
"""One result's rows of each stored table."""


def read_model(name: str, records: Mapping[str, Sequence[Record]]) -> Model:
    if (kind := KINDS.get(records[MODELS.name][0]["kind"])) is None:
        raise SqlmineError(f"'{name}' is a kind of result that this sqlmine does not know. Upgrade sqlmine.")
    [head] = records[MODELS.name]
    zone = head["time_zone"] and portable_zone(head["time_zone"], head["dialect"])
    reader = Reader(kind, MODELS, {**records, MODELS.name: [head | {"time_zone": zone}]})
    return reader.head.build(kind, name=name, **{field: reader.value(field) for field in storages(kind)})


@dataclass(frozen=True)
class Migration:
    """One step. It may add tables and columns, but removes none, so its DDL can safely be run again."""

    added_columns: Mapping[str, Sequence[str]]
    """The columns that it adds to tables of the format before."""
    convert: Callable[[Records], Records]
    """A result's rows in the new format, from those in the one before. Added columns start as None."""


@dataclass(frozen=True)
class Format:
    tables: Mapping[str, Mapping[str, ValueType]]
    migrations: Sequence[Migration] = ()
    """The first leads from format 1 to format 2, and so on."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def original_columns(self, table: str) -> set[str]:
        """Those that the table has had in every format."""
        added = (name for step in self.migrations for name in step.added_columns.get(table, ()))
        return {"model", *self.tables[table]}.difference(added)

    def records(self, model: Model, table: str) -> Iterator[Record]:
        stamp = {"format_version": self.version} if table == MODELS.name else {}
        return (record | stamp for record in model.records(table))

    def upgraded(self, records: Records, version: int) -> Records:
        """A result's rows, converted from their own format to a later one."""
        for step in range(records[MODELS.name][0]["format_version"], version):
            records = self.migrations[step - 1].convert(records)
            records = {**records, MODELS.name: [records[MODELS.name][0] | {"format_version": step + 1}]}
        return records


def _add_probabilities(records: Records) -> Records:
    """Format 1 gave a rule's exact shares as its probabilities, or the table's if no row reached the rule."""
    rows = records[CLASSES.name]
    by_rule, by_class = defaultdict[int, float](float), defaultdict[str, float](float)
    for row in sorted(rows, key=itemgetter("rule", "ordinal")):
        by_rule[row["rule"]] += row["weight"]
        by_class[row["class"]] += row["weight"]

    def share(row: Record) -> float:
        weight, total = row["weight"], by_rule[row["rule"]]
        return float(weight / total if total else by_class[row["class"]] / sum(by_class.values()))

    return {**records, CLASSES.name: [row | {"probability": share(row)} for row in rows]}


def _add_zones(records: Records) -> Records:
    """Earlier formats read each date in the client's zone, and have no summaries."""
    columns = [row | {"zoned": False} for row in records[COLUMNS.name]]
    return {
        **records,
        COLUMNS.name: columns,
        DERIVED.name: [row | {"zoned": ""} for row in records[DERIVED.name]],
    }


def _add_weights(records: Records) -> Records:
    weights = defaultdict[int, float](float)
    for row in sorted(records[CLASSES.name], key=itemgetter("rule", "ordinal")):
        weights[row["rule"]] += row["weight"]
    return {**records, RULES.name: [row | {"weight": weights[row["rule"]]} for row in records[RULES.name]]}


def _add_off_scale(records: Records) -> Records:
    return {**records, COLUMNS.name: [row | {"off_scale": ""} for row in records[COLUMNS.name]]}


CURRENT = Format(
    TABLES,
    [
        Migration({CLASSES.name: ["probability"]}, _add_probabilities),
        Migration({COLUMNS.name: ["unit"]}, dict),
        Migration(
            {MODELS.name: ["time_zone"], COLUMNS.name: ["convention", "zoned"], DERIVED.name: ["zoned"]},
            _add_zones,
        ),
        Migration(
            {
                MODELS.name: ["r2", "r2_low", "r2_high", "mae", "baseline_mae", "coverage"],
                RULES.name: ["weight", "mean", "low", "high", "total", "total_share"],
            },
            _add_weights,
        ),
        Migration(
            {
                MODELS.name: ["source_query"],
                DERIVED.name: ["until_days", "days", "offset_days", "value", "value_type", "known_at"],
            },
            dict,
        ),
        Migration({}, dict),
        Migration({STEPS.name: ["mu_plus"], COLUMNS.name: ["off_scale"]}, _add_off_scale),
    ],
)
