"""The stored format, which follows from the result types, and the step to it from the earlier ones."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from sqlmine.base.errors import SqlmineError
from sqlmine.base.values import ValueType
from sqlmine.engines.zones import portable_zone
from sqlmine.model.columns import COLUMNS
from sqlmine.model.diffs import Diff
from sqlmine.model.models import MODELS, DependencyModel, Model, ProfileModel, TermsModel
from sqlmine.model.predictors import CLASSES, RULES, RuleSet, Tree
from sqlmine.model.recipes import DERIVED
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.selection import Selection
from sqlmine.model.storage import StoredRows, storages
from sqlmine.model.tables import Record

KINDS = {
    kind.kind: kind
    for kind in (ProfileModel, TermsModel, DependencyModel, Tree, RuleSet, Scorecard, Selection, Diff)
}

_TABLES = [
    table for kind in KINDS.values() for storage in storages(kind).values() for table in storage.writers
]
TABLES = {
    table.name: {name: column.type for name, column in table.columns.items()} for table in (*_TABLES, MODELS)
}
"""Each stored table's columns after `model`. The head table is last, since its row makes a result exist."""
FIRST_COLUMNS = 2
"""How many columns after `model` a table starts with in every format."""
Records = Mapping[str, Sequence[Record]]
"""One result's rows of each stored table."""


def read_model(name: str, records: Mapping[str, Sequence[Record]]) -> Model:
    """Build a result from its rows of each stored table, which must be in the current format."""
    kind = KINDS.get(records[MODELS.name][0]["kind"])
    if kind is None:
        raise SqlmineError(f"'{name}' is a kind of result that this sqlmine does not know. Upgrade sqlmine.")
    [head] = records[MODELS.name]
    zone = head["time_zone"] and portable_zone(head["time_zone"], head["dialect"])
    stored_rows = StoredRows(kind, MODELS, {**records, MODELS.name: [head | {"time_zone": zone}]})
    return stored_rows.head.build(
        kind, name=name, **{field: stored_rows.value(field) for field in storages(kind)}
    )


@dataclass(frozen=True)
class Format:
    """The stored tables of a release. A format may add tables and columns, but removes none."""

    version: int
    tables: Mapping[str, Mapping[str, ValueType]]
    fill_in: Callable[[Records], Records]
    """Gives a result of any earlier format the values that it lacks, which start as None."""

    def is_own(self, table: str, columns: Collection[str]) -> bool:
        """Whether a table of this name has the columns that every format starts it with."""
        return {"model", *islice(self.tables[table], FIRST_COLUMNS)} <= set(columns)

    def records(self, model: Model, table: str) -> Iterator[Record]:
        """A result's rows of one table."""
        stamp = {"format_version": self.version} if table == MODELS.name else {}
        return (record | stamp for record in model.records(table))

    def upgraded(self, records: Records) -> Records:
        """A result's rows in this format, from those in its own."""
        [head] = records[MODELS.name]
        if head["format_version"] == self.version:
            return records
        return self.fill_in({**records, MODELS.name: [head | {"format_version": self.version}]})


def _fill_in(records: Records) -> Records:
    """Add what a result of format 1 lacks. It reads each date in the client's zone, and has no summaries."""
    classes = sorted(records[CLASSES.name], key=itemgetter("rule", "ordinal"))
    rule_weights = defaultdict[int, float](float)
    class_weights = defaultdict[str, float](float)
    for row in classes:
        rule_weights[row["rule"]] += row["weight"]
        class_weights[row["class"]] += row["weight"]

    def exact_share(row: Record) -> float:
        """A class's share of its rule's rows, or of the table's if no row reached the rule."""
        rule_weight = rule_weights[row["rule"]]
        if rule_weight:
            return float(row["weight"] / rule_weight)
        return float(class_weights[row["class"]] / sum(class_weights.values()))

    def filled(row: Record, **defaults: object) -> Record:
        return row | {name: value for name, value in defaults.items() if row[name] is None}

    return {
        **records,
        CLASSES.name: [filled(row, probability=exact_share(row)) for row in records[CLASSES.name]],
        RULES.name: [filled(row, weight=rule_weights[row["rule"]]) for row in records[RULES.name]],
        COLUMNS.name: [filled(row, zoned=False, off_scale="") for row in records[COLUMNS.name]],
        DERIVED.name: [filled(row, zoned="") for row in records[DERIVED.name]],
    }


CURRENT = Format(9, TABLES, _fill_in)
