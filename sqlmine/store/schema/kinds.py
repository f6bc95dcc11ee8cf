"""Each kind of result's layout, from which the stored tables, their writer and their reader follow."""

from collections.abc import Iterator, Mapping, Sequence

from sqlmine.base.errors import SqlmineError
from sqlmine.base.values import ValueType
from sqlmine.engines.zones import portable_zone
from sqlmine.model.checks import Check
from sqlmine.model.diffs import Diff
from sqlmine.model.experiments import Experiment
from sqlmine.model.models import DependencyModel, Model, ProfileModel, TermsModel
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.segments import Segmentation
from sqlmine.model.selection import Selection
from sqlmine.model.structure import RuleSet, Tree
from sqlmine.store.schema.checks import CHECK
from sqlmine.store.schema.columns import COLUMNS, DEPENDENCIES, TERMS
from sqlmine.store.schema.diffs import DIFF
from sqlmine.store.schema.experiments import EXPERIMENT
from sqlmine.store.schema.head import COMMON_FIELDS, MODELS
from sqlmine.store.schema.predictors import RULE_SET, TREE
from sqlmine.store.schema.scorecards import SCORECARD
from sqlmine.store.schema.segments import SEGMENTATION
from sqlmine.store.schema.selection import SELECTION
from sqlmine.store.schema.storage import Layout, StoredRows, values_in
from sqlmine.store.schema.tables import INTEGER, NAMES, Record, Table

KEYS = Table("sqlmine_keys", ordinal=INTEGER, key_columns=NAMES)
LAYOUTS = {
    ProfileModel.kind: Layout(ProfileModel, COLUMNS, COMMON_FIELDS),
    TermsModel.kind: Layout(TermsModel, TERMS, COMMON_FIELDS),
    DependencyModel.kind: Layout(DependencyModel, DEPENDENCIES, {**COMMON_FIELDS, "keys": values_in(KEYS)}),
    Diff.kind: DIFF,  # before the others that have segments, since its columns come first in their table
    Tree.kind: TREE,
    RuleSet.kind: RULE_SET,
    Scorecard.kind: SCORECARD,
    Selection.kind: SELECTION,
    Segmentation.kind: SEGMENTATION,
    Experiment.kind: EXPERIMENT,
    Check.kind: CHECK,
}


def _column_types() -> dict[str, dict[str, ValueType]]:
    """Kinds of result may share a table, and fill different columns of it."""
    storages = (storage for layout in LAYOUTS.values() for storage in layout.fields.values())
    types: dict[str, dict[str, ValueType]] = {}
    for table in (*(table for storage in storages for table in storage.writers), MODELS):
        types.setdefault(table.name, {}).update({name: column.type for name, column in table.columns.items()})
    return types


TABLES = _column_types()
"""Each stored table's columns after `model`. The head table is last, since its row makes a result exist."""
Records = Mapping[str, Sequence[Record]]
"""One result's rows of each stored table."""


def read_model(name: str, records: Records) -> Model:
    """Build a result from its rows of each stored table, which must be in the current format."""
    layout = LAYOUTS.get(records[MODELS.name][0]["kind"])
    if layout is None:
        raise SqlmineError(f"'{name}' is a kind of result that this sqlmine does not know. Upgrade sqlmine.")
    [head] = records[MODELS.name]
    zone = head["time_zone"] and portable_zone(head["time_zone"], head["dialect"])
    stored_rows = StoredRows(layout, MODELS, {**records, MODELS.name: [head | {"time_zone": zone}]})
    return stored_rows.head.build(
        layout.result, name=name, **{field: stored_rows.value(field) for field in layout.fields}
    )


def stored_records(model: Model, table: str) -> Iterator[Record]:
    """A result's rows of one stored table. With many classes they are too many to hold at once."""
    layout = LAYOUTS[model.kind]
    if table == MODELS.name:
        yield MODELS.record(model, **layout.head_cells(model))
    for name, storage in layout.fields.items():
        for written_table, write in storage.writers.items():
            if written_table.name == table:
                yield from write(getattr(model, name), model)


def main_table(model: Model) -> str:
    """The name of the table that has most of what a result says."""
    return LAYOUTS[model.kind].main_table.name
