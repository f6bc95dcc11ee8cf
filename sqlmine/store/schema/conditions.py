"""The stored rows of conditions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.model.conditions import Condition
from sqlmine.store.schema.tables import FLAG, INTEGER, TEXT, Decoded, Record, Table, choice, grouped

TEST_COLUMNS = {
    "ordinal": INTEGER,
    "column_name": TEXT.of("column"),
    "operator": TEXT,
    "value": TEXT,
    "value_type": choice(ValueType).of("type"),
    "matches_null": FLAG,
}
"""A condition is stored as a row for each bound or value that it tests."""


def condition_records(table: Table, conditions: Iterable[Condition], **owner: int) -> Iterator[Record]:
    """The rows of a table with the TEST_COLUMNS. `owner` is the node or rule that they belong to."""
    tests = ((condition, *test) for condition in conditions for test in _operators(condition))
    for ordinal, (condition, operator, value) in enumerate(tests, 1):
        yield table.record(condition, ordinal=ordinal, operator=operator, value=value, **owner)


def _operators(condition: Condition) -> list[tuple[str, str | None]]:
    bounds = ((">", condition.above), ("<=", condition.at_most))
    tests: list[tuple[str, str | None]] = [
        *((operator, bound) for operator, bound in bounds if bound),
        *(("in", value) for value in condition.among or ()),
        *(("not in", value) for value in condition.excluded),
        *(("seen", value) for value in condition.remaining),
    ]
    if condition.among == ():
        return [("is null", None), *tests]
    return tests or [("is not null", None)]


def read_conditions(rows: Sequence[Decoded], scales: Mapping[str, Scale]) -> Iterator[Condition]:
    """The conditions that the stored rows of a node, rule or line hold, one for each column."""
    for column, tests in grouped(rows, "column_name").items():
        values = {
            operator: tuple(row["value"] for row in operands)
            for operator, operands in grouped(tests, "operator").items()
        }
        yield tests[0].build(
            Condition,
            above=values.get(">", (None,))[0],
            at_most=values.get("<=", (None,))[0],
            among=() if "is null" in values else values.get("in"),
            excluded=values.get("not in", ()),
            remaining=values.get("seen", ()),
            scale=scales.get(column),
        )
