"""The stored rows of a check."""

from sqlmine.model.checks import Check, Correction, Fault, Finding
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.storage import Layout, list_of
from sqlmine.store.schema.tables import INTEGER, TEXT, Table, choice

FINDINGS = Table(
    "sqlmine_findings",
    ordinal=INTEGER,
    kind=choice(Fault),
    column_name=TEXT.of("column"),
    row_count=INTEGER.of("rows"),
    description=TEXT.of("text"),
    example=TEXT,
    condition_sql=TEXT,
)
CORRECTIONS = Table(
    "sqlmine_corrections",
    ordinal=INTEGER,
    finding=INTEGER,
    column_name=TEXT.of("column"),
    found_value=TEXT.of("value"),
    likely_value=TEXT.of("likely"),
    reason=TEXT,
    row_count=INTEGER.of("rows"),
    condition_sql=TEXT,
    update_sql=TEXT,
)
CHECK = Layout(
    Check,
    FINDINGS,
    {
        **COMMON_FIELDS,
        "findings": list_of(Finding, FINDINGS),
        "corrections": list_of(Correction, CORRECTIONS),
    },
)
