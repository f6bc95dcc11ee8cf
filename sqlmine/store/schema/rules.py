"""The stored tables of rules, classes and nodes."""

from sqlmine.store.schema.conditions import TEST_COLUMNS
from sqlmine.store.schema.tables import INTEGER, NUMBER, TEXT, Table

_RULE_OR_NODE = dict.fromkeys(["condition_text", "condition_sql", "prediction"], TEXT)
_RULE_OR_NODE |= {"support": INTEGER, "confidence": NUMBER}
_LIFTS = {"lift": NUMBER, "held_out_lift": NUMBER}
_AMOUNTS = {
    "weight": NUMBER,
    "mean": NUMBER,
    "low": NUMBER.of("forecast.low"),
    "high": NUMBER.of("forecast.high"),
    "total": NUMBER.of("summed"),
    "total_share": NUMBER,
}
RULES = Table("sqlmine_rules", rule=INTEGER, **_RULE_OR_NODE, **_LIFTS, **_AMOUNTS)
CONDITIONS = Table("sqlmine_conditions", rule=INTEGER, **TEST_COLUMNS)
_COUNTS = {"class": TEXT, "row_count": INTEGER, "weight": NUMBER}
CLASSES = Table("sqlmine_classes", rule=INTEGER, ordinal=INTEGER, **_COUNTS, **_LIFTS, probability=NUMBER)
NODES = Table("sqlmine_nodes", node=INTEGER, parent=INTEGER, depth=INTEGER, rule=INTEGER, **_RULE_OR_NODE)
BRANCHES = Table("sqlmine_branches", node=INTEGER, **TEST_COLUMNS)
CONFUSION = Table("sqlmine_confusion", ordinal=INTEGER, actual=TEXT, predicted=TEXT, weight=NUMBER)
