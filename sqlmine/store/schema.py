"""The stored tables. docs/stored-tables.md describes every column."""

from sqlmine.values import ValueType

FORMAT_VERSION = 1

TEXT, INTEGER, NUMBER, FLAG = ValueType.TEXT, ValueType.INTEGER, ValueType.DOUBLE, ValueType.BOOLEAN

_TEST = {
    "ordinal": INTEGER,
    "column_name": TEXT,
    "operator": TEXT,
    "value": TEXT,
    "value_type": TEXT,
    "matches_null": FLAG,
}

AS_IT_IS = "value"
"""The `compared_as` of a key column that is compared as it is."""

MODELS = "sqlmine_models"

TABLES: dict[str, dict[str, ValueType]] = {
    "sqlmine_columns": {
        "ordinal": INTEGER,
        "column_name": TEXT,
        "value_type": TEXT,
        "role": TEXT,
        "used": FLAG,
        "reason": TEXT,
        "distinct_values": INTEGER,
        "missing_rows": INTEGER,
        "importance": NUMBER,
        "scaled": FLAG,
        "join_name": TEXT,
        "parent_column": TEXT,
    },
    "sqlmine_joins": {
        "ordinal": INTEGER,
        "join_name": TEXT,
        "key_columns": TEXT,
        "parent_table": TEXT,
        "parent_columns": TEXT,
        "compared_as": TEXT,
        "known": TEXT,
        "matched": NUMBER,
    },
    "sqlmine_nodes": {
        "node": INTEGER,
        "parent": INTEGER,
        "depth": INTEGER,
        "rule": INTEGER,
        "condition_text": TEXT,
        "condition_sql": TEXT,
        "prediction": TEXT,
        "support": INTEGER,
        "confidence": NUMBER,
    },
    "sqlmine_branches": {"node": INTEGER, **_TEST},
    "sqlmine_rules": {
        "rule": INTEGER,
        "condition_text": TEXT,
        "condition_sql": TEXT,
        "prediction": TEXT,
        "support": INTEGER,
        "confidence": NUMBER,
        "lift": NUMBER,
    },
    "sqlmine_conditions": {"rule": INTEGER, **_TEST},
    "sqlmine_classes": {
        "rule": INTEGER,
        "ordinal": INTEGER,
        "class": TEXT,
        "row_count": INTEGER,
        "weight": NUMBER,
    },
    "sqlmine_terms": {
        "ordinal": INTEGER,
        "column_name": TEXT,
        "term": TEXT,
        "kind": TEXT,
        "point": NUMBER,
        "low": NUMBER,
        "high": NUMBER,
        "row_count": INTEGER,
        "spellings": TEXT,
    },
    "sqlmine_confusion": {"ordinal": INTEGER, "actual": TEXT, "predicted": TEXT, "weight": NUMBER},
    "sqlmine_dependencies": {
        "ordinal": INTEGER,
        "lhs": TEXT,
        "rhs": TEXT,
        "g3": NUMBER,
        "mu_plus": NUMBER,
        "accident": FLAG,
    },
    "sqlmine_keys": {"ordinal": INTEGER, "key_columns": TEXT},
    "sqlmine_selections": {
        "step": INTEGER,
        "column_name": TEXT,
        "score": NUMBER,
        "accuracy": NUMBER,
        "selected": FLAG,
        "core": FLAG,
    },
    "sqlmine_approximations": {"ordinal": INTEGER, "class": TEXT, "lower_rows": NUMBER, "upper_rows": NUMBER},
    "sqlmine_tracking": {
        "ordinal": INTEGER,
        "column_name": TEXT,
        "low": NUMBER,
        "high": NUMBER,
        "reduct_step": INTEGER,
    },
    "sqlmine_distances": {"ordinal": INTEGER, "column_set": TEXT, "apart": NUMBER, "together": NUMBER},
    "sqlmine_notes": {"ordinal": INTEGER, "note": TEXT},
    # Last, because its row is what makes a model exist.
    MODELS: {
        "kind": TEXT,
        "algorithm": TEXT,
        "source": TEXT,
        "source_table": TEXT,
        "source_sql": TEXT,
        "dialect": TEXT,
        "target": TEXT,
        "target_type": TEXT,
        "row_count": INTEGER,
        "skipped_rows": INTEGER,
        "leaves": INTEGER,
        "validation": TEXT,
        "group_by": TEXT,
        "accuracy": NUMBER,
        "majority": NUMBER,
        "mean_leaves": NUMBER,
        "copy_table": TEXT,
        "copy_key": TEXT,
        "sample_rate": NUMBER,
        "settings": TEXT,
        "created_at": TEXT,
        "format_version": INTEGER,
    },
}
"""Each table's columns after the first, which is always `model`."""
