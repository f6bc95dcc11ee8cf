"""What is stored of every result: its row of the head table, and the fields that all kinds share."""

from sqlmine.base.values import ValueType
from sqlmine.columns.roles import Dependency
from sqlmine.objectives.scores import Verdict
from sqlmine.store.schema.columns import COLUMN_ROLES, DEPENDENCIES, SCALES
from sqlmine.store.schema.recipes import BACKTEST, RECIPE
from sqlmine.store.schema.storage import list_of, values_in
from sqlmine.store.schema.tables import FLAG, INTEGER, JSON, NAMES, NUMBER, TEXT, Table, choice

MODELS = Table(
    "sqlmine_models",
    kind=TEXT,
    algorithm=TEXT,
    source=TEXT,
    source_table=NAMES,
    source_sql=TEXT,
    dialect=TEXT,
    target=TEXT,
    target_type=choice(ValueType),
    row_count=INTEGER,
    skipped_rows=INTEGER,
    leaves=INTEGER,
    validation=TEXT.of("validation.method"),
    group_by=TEXT.of("validation.group_by"),
    accuracy=NUMBER.of("validation.accuracy"),
    majority=NUMBER.of("validation.majority"),
    mean_leaves=NUMBER.of("validation.mean_leaves"),
    verdict=choice(Verdict).of("validation.verdict"),
    accuracy_low=NUMBER.of("validation.accuracy_interval.low"),
    accuracy_high=NUMBER.of("validation.accuracy_interval.high"),
    accuracy_by_row=NUMBER.of("validation.accuracy_by_row"),
    auc=NUMBER.of("validation.auc.value"),
    auc_low=NUMBER.of("validation.auc.low"),
    auc_high=NUMBER.of("validation.auc.high"),
    top_tenth_lift=NUMBER.of("validation.top_tenth_lift"),
    copy_table=TEXT.of("tracking.copy"),
    copy_key=NAMES.of("tracking.key"),
    sample_rate=NUMBER.of("tracking.sample_rate"),
    settings=JSON,
    created_at=TEXT,
    format_version=INTEGER,
    time_zone=TEXT,
    r2=NUMBER.of("validation.r2"),
    r2_low=NUMBER.of("validation.r2_interval.low"),
    r2_high=NUMBER.of("validation.r2_interval.high"),
    mae=NUMBER.of("validation.mae"),
    baseline_mae=NUMBER.of("validation.baseline_mae"),
    coverage=NUMBER.of("validation.coverage"),
    source_query=TEXT,
    objective=TEXT.of("objective.name"),
    lift_class=TEXT.of("validation.lift_class"),
    tested_forward=FLAG.of("validation.is_forward"),
    known_columns=NAMES.of("validation.known_columns"),
    auc_on_new_values=NUMBER.of("validation.auc_on_new_values"),
)
"""The head table, with one row for each result of any kind. The store fills in `format_version`."""
NOTES = Table("sqlmine_notes", ordinal=INTEGER, note=TEXT)
WARNINGS = Table("sqlmine_warnings", ordinal=INTEGER, warning=TEXT)

COMMON_FIELDS = {
    "recipe": RECIPE,
    "backtest": BACKTEST,
    "columns": COLUMN_ROLES,
    "dependencies": list_of(Dependency, DEPENDENCIES),
    "scales": SCALES,
    "notes": values_in(NOTES),
    "warnings": values_in(WARNINGS),
}
