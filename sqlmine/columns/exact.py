"""Exact dependencies between single columns: A → B where rows that agree on A agree on B."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from sqlmine.columns.summaries import Sample, Summary
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Snapshot

EVIDENCE_BITS = 7
"""A dependency counts if chance would give it with a probability below 2^-7, over all the pairs tried."""
CHECKS_PER_QUERY = 300
MOST_COMBINATIONS = 1_000_000

ColumnPair = tuple[Summary, Summary]


@dataclass(frozen=True)
class ExactDependencies:
    """The pairs of columns, by name, in which the first determines the second."""

    holding: frozenset[tuple[str, str]]
    monotone: frozenset[tuple[str, str]]
    """The one-to-one pairs of ordered columns, in both orders, that also rise or fall together."""

    def determines(self, left: str, right: str) -> bool:
        """Whether rows that agree on `left` always agree on `right`."""
        return (left, right) in self.holding

    def one_to_one(self, left: str, right: str) -> bool:
        """Whether each of the two columns determines the other."""
        return self.determines(left, right) and self.determines(right, left)


def exact_dependencies(
    snapshot: Snapshot, columns: Sequence[Summary], sample: Sample, *, accidents: bool
) -> ExactDependencies:
    """The dependencies among the columns. Those that chance explains are included only with `accidents`."""
    needed = -math.inf if accidents else EVIDENCE_BITS + 2 * math.log2(max(len(columns), 1))
    bits = {column.name: -math.log2(column.agreement) for column in columns}
    by_field = {column.field: column for column in columns}
    pairs: list[ColumnPair] = []
    for left in columns:
        repeats = snapshot.rows if left.distinct is None else snapshot.rows - left.groups
        plausible = [
            right.field
            for right in columns
            if right is not left and repeats * bits[right.name] >= needed and _may_follow(left, right, sample)
        ]
        rights = [by_field[field] for field in sample.not_refuted(left.field, plausible)]
        for start in range(0, len(rights), CHECKS_PER_QUERY):
            groups, confirmed = _confirm(snapshot, left, rights[start : start + CHECKS_PER_QUERY])
            pairs += [
                (left, right) for right in confirmed if (snapshot.rows - groups) * bits[right.name] >= needed
            ]
    if population := snapshot.population:
        pairs = [pair for batch in _batches(pairs) for pair in _holding_on_all_rows(population, batch)]
    holding = {(left.name, right.name) for left, right in pairs}

    ordered = [column for column in columns if column.type.is_ordered]
    monotone = set()
    for left, right in combinations(ordered, 2):
        both_ways = {(left.name, right.name), (right.name, left.name)}
        if both_ways <= holding and _is_monotone(snapshot, left, right):
            monotone |= both_ways
    return ExactDependencies(frozenset(holding), frozenset(monotone))


def _may_follow(left: Summary, right: Summary, sample: Sample) -> bool:
    if left.distinct is not None:
        return right.distinct is not None and right.groups <= left.groups
    # All that matters of a measurement with very many values is whether another one restates it.
    numbers = left.type.is_number and right.type.is_number
    return numbers and not right.is_listed and sample.may_be_monotone(left.field, right.field)


def _confirm(snapshot: Snapshot, left: Summary, rights: Sequence[Summary]) -> tuple[int, list[Summary]]:
    """The number of groups of `left`, and the columns that vary within none of them."""
    flags = {}
    for place, right in enumerate(rights):
        value = snapshot.engine.dialect.sortable(right.field.sql, right.type)
        partly_missing = f"COUNT({right.field.sql}) NOT IN (0, COUNT(*))"
        varies = f"MIN({value}) <> MAX({value}) OR {partly_missing}"
        flags[f"varies{place}"] = f"CASE WHEN {varies} THEN 1 ELSE 0 END"
    rows = snapshot.over(left.field, *(right.field for right in rights))
    steps = Steps()
    by_left = steps.add("groups", *select_lines(flags, rows), f"GROUP BY {left.field.sql}")
    any_group = ", ".join(f"MAX({flag})" for flag in flags)
    groups, *broken = snapshot.engine.row(steps.query(f"SELECT COUNT(*), {any_group}", f"FROM {by_left}"))
    return groups, [right for right, fails in zip(rights, broken, strict=True) if not fails]


def _batches(pairs: Sequence[ColumnPair]) -> Iterator[list[ColumnPair]]:
    """Runs of pairs whose left sides have few enough combinations to share a scan."""
    batch: list[ColumnPair] = []
    for pair in pairs:
        sizes = {left.name: left.groups for left, _ in (*batch, pair)}
        is_full = len(sizes) > 1 and math.prod(sizes.values()) > MOST_COMBINATIONS
        if is_full or len(batch) == CHECKS_PER_QUERY:
            yield batch
            batch = []
        batch.append(pair)
    if batch:
        yield batch


def _holding_on_all_rows(snapshot: Snapshot, pairs: Sequence[ColumnPair]) -> list[ColumnPair]:
    """The pairs whose dependency holds in all the snapshot's rows, checked in one scan."""
    fields = list(dict.fromkeys(column.field for pair in pairs for column in pair))
    flags = {}
    for place, (left, right) in enumerate(pairs):
        # Windows, since MariaDB would scan the table again for each use of a named subquery.
        value = snapshot.engine.dialect.sortable(right.field.sql, right.type)
        group = f"OVER (PARTITION BY {snapshot.engine.dialect.partition_key(left.field.sql, left.type)})"
        varies = f"{value} <> MAX({value}) {group} OR ({value} IS NULL AND COUNT({value}) {group} > 0)"
        flags[f"breaks{place}"] = f"CASE WHEN {varies} THEN 1 ELSE 0 END"
    steps = Steps()
    different = steps.add("different", f"SELECT DISTINCT * FROM {snapshot.over(*fields)}")
    flagged = steps.add("flagged", *select_lines(flags, different))
    any_row = ", ".join(f"MAX({flag})" for flag in flags)
    broken = snapshot.engine.row(steps.query(f"SELECT {any_row}", f"FROM {flagged}"))
    return [pair for pair, fails in zip(pairs, broken, strict=True) if not fails]


def _is_monotone(snapshot: Snapshot, left: Summary, right: Summary) -> bool:
    """Whether two columns that determine each other also rise or fall together."""
    first, second = left.field.sql, right.field.sql
    steps = Steps()
    pairs = steps.add(
        "pairs",
        f"SELECT DISTINCT {first}, {second}",
        f"FROM {snapshot.over(left.field, right.field)}",
        f"WHERE {first} IS NOT NULL AND {second} IS NOT NULL",
    )
    windows = [Window.dense_rank([first]), Window.dense_rank([second])]
    pairs, (left_rank, right_rank) = snapshot.engine.with_windows(pairs, windows, left.groups, steps)
    ranks = steps.add("ranks", *select_lines({"left_rank": left_rank, "right_rank": right_rank}, pairs))
    unequal, least, most = snapshot.engine.row(
        steps.query(
            "SELECT COUNT(CASE WHEN left_rank <> right_rank THEN 1 END),",
            "  MIN(left_rank + right_rank), MAX(left_rank + right_rank)",
            f"FROM {ranks}",
        )
    )
    return bool(not unequal or least == most)
