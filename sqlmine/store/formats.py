"""The stored format, which follows from the result types, and the step to it from the earlier ones."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from sqlmine.base.values import ValueType
from sqlmine.model.models import Model
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.classes.objective import Classes
from sqlmine.store.schema.columns import COLUMNS, DEPENDENCIES
from sqlmine.store.schema.head import MODELS
from sqlmine.store.schema.kinds import TABLES, Records, stored_records
from sqlmine.store.schema.recipes import DERIVED
from sqlmine.store.schema.rules import CLASSES, RULES
from sqlmine.store.schema.tables import Record

FIRST_COLUMNS = 2
"""How many columns after `model` a table starts with in every format."""


@dataclass(frozen=True)
class Format:
    """The stored tables of a release. A format may add tables and columns, but removes none."""

    version: int
    tables: Mapping[str, Mapping[str, ValueType]]
    fill_in: Callable[[Records], Records]
    """Gives any earlier result the values that it lacks, which start as None."""

    def is_own(self, table: str, columns: Collection[str]) -> bool:
        """Whether a table of this name has the columns that every format starts it with."""
        return {"model", *islice(self.tables[table], FIRST_COLUMNS)} <= set(columns)

    def records(self, model: Model, table: str) -> Iterator[Record]:
        """A result's rows of one table."""
        stamp = {"format_version": self.version} if table == MODELS.name else {}
        return (record | stamp for record in stored_records(model, table))

    def upgraded(self, records: Records) -> Records:
        """A result's rows in this format, from those in its own. A format may also gain columns."""
        [head] = records[MODELS.name]
        return self.fill_in({**records, MODELS.name: [head | {"format_version": self.version}]})


def _fill_in(records: Records) -> Records:
    """Add what an earlier result lacks. Format 1 reads dates in the client's zone, and has no summaries."""
    [head] = records[MODELS.name]
    objective = None
    if records[RULES.name]:
        objective = Classes.name if records[CLASSES.name] else Amount.name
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
        MODELS.name: [
            filled(head, objective=objective, tested_forward=False if head["validation"] else None)
        ],
        CLASSES.name: [filled(row, probability=exact_share(row)) for row in records[CLASSES.name]],
        RULES.name: [filled(row, weight=rule_weights[row["rule"]]) for row in records[RULES.name]],
        COLUMNS.name: [filled(row, zoned=False, off_scale="") for row in records[COLUMNS.name]],
        DEPENDENCIES.name: [
            filled(row, broken_rows=round(row["g3"] * head["row_count"]))
            for row in records[DEPENDENCIES.name]
        ],
        DERIVED.name: [filled(row, zoned="") for row in records[DERIVED.name]],
    }


CURRENT = Format(9, TABLES, _fill_in)
