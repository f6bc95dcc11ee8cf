"""A backtest's labels: the measures of the events that follow the cutoff, such as `next.orders.count`."""

import re
from dataclasses import dataclass, replace

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.source.derived import Computed, Formula
from sqlmine.source.derived.measures import Measure
from sqlmine.source.features import candidates
from sqlmine.source.features.contents import Contents
from sqlmine.source.features.walk import BY_KEY, Branch, Walk
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import OWN_PREFIX, Source

NEXT = "next"
COUNTED = f"{OWN_PREFIX}counted"
MOST_LISTED = 20


@dataclass(frozen=True)
class Labels:
    """The labels that the target reads of one table."""

    branch: Branch
    """The table, with any column that says which of its rows count."""
    measures: dict[str, Measure]


def label_tables(target: str) -> list[str]:
    """The tables whose labels a target may read, as `orders` for `next.orders.count`."""
    return _tables(re.findall(rf"\b{NEXT}\.(?:\w+\.(?=\w+\.))?([^.]+)\.", target, re.IGNORECASE))


def measured_tables(target: str) -> list[str]:
    """The tables whose features a target may read, as `order_lines` for `order_lines.count`."""
    starts = "|".join(candidates.FIRST_WORDS)
    return _tables(re.findall(rf"(\w+)\.(?:{starts})(?:_|\b)", target, re.IGNORECASE))


def _tables(branch_names: list[str]) -> list[str]:
    return list(dict.fromkeys([*branch_names, *(name.partition(BY_KEY)[0] for name in branch_names)]))


def find_labels(table: Source, found: Walk, target: str, horizon: int, condition: str | None) -> list[Labels]:
    """The labels that the target mentions, of the events that meet any `condition`."""
    dated = [branch for branch in found.branches if branch.aggregates.date]
    if not dated:
        problem = Message(
            "{option.horizon} needs a table of dated rows that refer to {table}, and none was found.",
            table=table.name,
        )
        advice = Message(
            "{option.key} CHILD.COLUMN=PARENT.COLUMN states a key."
            " If {table} itself holds the events, name whose they are with {option.entity} COLUMN.",
            table=table.name,
        )
        raise SqlmineError(Message.joined(" ", [problem, *found.notes, advice]))
    offered = [Labels(branch, _possible(branch, horizon)) for branch in dated]
    mentions = table.engine.dialect.mentions
    wanted = [
        replace(labels, measures=measures)
        for labels in offered
        if (
            measures := {name: measure for name, measure in labels.measures.items() if mentions(target, name)}
        )
    ]
    if not wanted:
        names = [
            name
            for labels in offered
            for name in labels.measures
            if not re.search(r"\.(mean|min|max|distinct)_", name)
        ]
        raise SqlmineError(
            Message(
                "With {option.horizon}, the target must use what follows the cutoff: one of {listed}."
                " In place of total_ it may have mean_, min_, max_ or distinct_.",
                listed=", ".join(names[:MOST_LISTED]),
            )
        )
    return [_only(labels, condition) for labels in wanted] if condition else wanted


def _possible(branch: Branch, horizon: int) -> dict[str, Measure]:
    return {
        f"{NEXT}.{branch.name}.{name}": replace(measure, days=horizon, offset=-horizon)
        for name, measure in candidates.label_measures(Contents(branch))
    }


def _only(labels: Labels, condition: str) -> Labels:
    """The labels over those events alone that meet a condition."""
    branch = labels.branch
    try:
        expression = branch.rows.expression(f"CASE WHEN {condition} THEN 1 END")
    except SqlmineError as error:
        raise SqlmineError(
            Message(
                "{option.next_where} is a condition on {table}. {cause}",
                table=branch.table.name,
                cause=error.message,
            )
        ) from error
    reads = tuple(dict.fromkeys(expression.reads))
    counted = Computed(COUNTED, Formula.STATED, reads, expression.sql, branch.rows.engine.dialect.name)
    joins = Recipe((*branch.aggregates.joins.additions, counted))
    return Labels(
        replace(branch, aggregates=replace(branch.aggregates, joins=joins)),
        {name: replace(measure, only=COUNTED) for name, measure in labels.measures.items()},
    )
