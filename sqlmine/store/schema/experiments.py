"""The stored rows of an experiment."""

from sqlmine.model.experiments import Arm, EffectSegment, Experiment
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.storage import Layout, list_of
from sqlmine.store.schema.tables import FLAG, INTEGER, NUMBER, TEXT, Table

_EFFECT = {"effect": NUMBER, "low": NUMBER, "high": NUMBER}
ARMS = Table(
    "sqlmine_arms",
    ordinal=INTEGER,
    arm=TEXT,
    support=INTEGER.of("rows"),
    metric_value=NUMBER.of("value"),
    **_EFFECT,
    cases=TEXT,
    is_share=FLAG,
)
SEGMENTS = Table(
    "sqlmine_segments",
    ordinal=INTEGER,
    condition_text=TEXT,
    condition_sql=TEXT,
    support=INTEGER,
    is_real=FLAG,
    arm=TEXT,
    **_EFFECT,
    rest_effect=NUMBER,
    all_rows_effect=NUMBER,
)
"""Other kinds of result share the table, with other figures."""
EXPERIMENT = Layout(
    Experiment,
    ARMS,
    {**COMMON_FIELDS, "arms": list_of(Arm, ARMS), "segments": list_of(EffectSegment, SEGMENTS)},
)
