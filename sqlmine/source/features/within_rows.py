"""Columns made of two like ones, or of a delimited list. Each must pay for its terms on held-out rows."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.base.errors import match_name
from sqlmine.base.significance import DETAIL_NATS
from sqlmine.source.derived import Computed, Formula
from sqlmine.source.derived.formulas import DIFFERENCE_DECIMALS
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.features import screen
from sqlmine.source.features.samples import drawn_sql
from sqlmine.source.features.screen import Coded, Screen
from sqlmine.source.joins.aliases import NAME_BYTES
from sqlmine.source.snapshot import LABEL, Field, Snapshot
from sqlmine.source.tables import Source

ROWS = 3_000
MOST_COLUMNS = 60
MOST_KEYS = 10
FEWEST_GROUPS = 20
MOST_PAIRS = 100
MOST_CHOSEN = 6
LEAST_SHARE = 0.1
"""A column made of two must give this share of all that the columns gain."""
FEWEST_NUMBERS = 8
"""A column with fewer different numbers is no measure."""
SAME_SCALE = 3.0
SAME_ORDER = 30.0
"""By what factor typical values may differ: for a difference, and for a ratio without a shared word."""
SHARED_VALUES = 0.5
"""Two categories are alike if this share of each one's rows have a value that the other has too."""
DELIMITERS = ";|,"
LEAST_ITEM_SHARE = 0.02
MOST_ITEMS = 30
ITEMS_COVERED = 0.8
"""A column is a list if its common items are this share of all, and some of them stand in several places."""
SIGNS = {Formula.DIFFERENCE: " - ", Formula.QUOTIENT: " / ", Formula.EQUALITY: " vs ", Formula.ITEM: " has "}

Values = Sequence[Any]


def with_row_features(
    extended: ExtendedSource, snapshot: Snapshot, unused: Collection[str]
) -> tuple[ExtendedSource, Snapshot]:
    """Add the differences, ratios, equalities and items that pay. Nothing is built on `unused` columns."""
    assert extended.target is not None
    barred = {*unused, *extended.automatic, *extended.later, *extended.inputs(extended.target.reads)}
    barred.update(name for key in extended.source.keys.foreign for name in key.columns)
    fields = [
        field
        for field in snapshot.fields.values()
        if barred.isdisjoint(extended.inputs([field.name])) and not field.type.is_moment
        if field.type.is_text or not naming.names_label(field.name)
    ][:MOST_COLUMNS]
    keys = [field for field in snapshot.fields.values() if _is_key(field, extended.source)][:MOST_KEYS]
    chosen = [
        column
        for column in _chosen(snapshot, fields, keys)
        if not match_name(column.name, extended.source.names)
    ]
    if not chosen:
        return extended, snapshot
    extended = replace(
        extended.adding(chosen), automatic=extended.automatic | {column.name for column in chosen}
    )
    return extended, snapshot.deriving(extended.source, chosen)


def named_row_feature(name: str, source: Source) -> Computed | None:
    """The column that a name such as `debt / income` stands for, if an option names one."""
    for formula, sign in SIGNS.items():
        left, _, right = name.partition(sign)
        first, second = match_name(left, source.names), match_name(right, source.names)
        if first and second and formula is not Formula.ITEM:
            return Computed(name, formula, (first, second))
        if first and right and formula is Formula.ITEM:
            dialect = source.engine.dialect
            texts = source.engine.rows(
                f"SELECT DISTINCT {dialect.text(dialect.quote(first))}"
                f" FROM ({source.sql}) AS source LIMIT {ROWS}"
            )
            mark = _delimiter(Counter(text for [text] in texts if text))
            return Computed(name, formula, (first,), item=right, delimiter=mark)
    return None


def _is_key(field: Field, source: Source) -> bool:
    return naming.names_label(field.name) or any(field.name in key.columns for key in source.keys.foreign)


def _chosen(snapshot: Snapshot, fields: Sequence[Field], keys: Sequence[Field]) -> list[Computed]:
    """The columns to make of some `fields`. Rows that share a value of those or of the `keys` may agree."""
    assert snapshot.target is not None
    target, *fetched = _sample(snapshot, [snapshot.target, *fields, *keys])
    sampled = fetched[: len(fields)]
    numbers = {
        field.name: np.array(values, float)
        for field, values in zip(fields, sampled, strict=True)
        if field.type.is_ordered
    }
    texts = {
        field.name: values for field, values in zip(fields, sampled, strict=True) if field.name not in numbers
    }
    measures = {field.name: numbers[field.name] for field in fields if field.type.is_number}
    words = {field.name: texts[field.name] for field in fields if field.type.is_text}
    items = [item for name, values in words.items() for item in _items(name, values)]
    made = [*_of_numbers(measures), *_equalities(words), *items]
    made = [(column, values) for column, values in made if len(column.name.encode()) <= NAME_BYTES]
    targets = screen.outcomes(target, is_ordered=snapshot.target.type.is_ordered)
    if not (made and targets):
        return []
    # A list would explain all that its items do, by naming each combination.
    lists = {column.reads[0] for column, _ in items}
    given = {name: Coded(screen.ranges(values), True, None) for name, values in numbers.items()}
    given |= {
        name: Coded(screen.categories(values), False, None)
        for name, values in texts.items()
        if name not in lists
    }
    places = {name: place for place, name in enumerate(given)}
    candidates = [
        Coded(
            screen.ranges(values),
            True,
            DETAIL_NATS * (column.formula is Formula.QUOTIENT),
            tuple(places[name] for name in column.reads if name in places),
        )
        for column, values in made
    ]
    groupings = [groups for groups in map(screen.groups, fetched) if groups.max() >= FEWEST_GROUPS]
    chosen = {}
    for choice in Screen([*given.values(), *candidates], targets, groupings).together(MOST_CHOSEN):
        column, _ = made[choice.place - len(given)]
        if column.formula is Formula.ITEM or choice.share >= LEAST_SHARE:
            chosen[column.name] = column
    return list(chosen.values())


def _sample(snapshot: Snapshot, fields: Sequence[Field]) -> list[Values]:
    """The values of some fields in a sample of the rows: as doubles if they are ordered, and else as text."""
    dialect = snapshot.engine.dialect
    items = [
        snapshot.number_sql(field) if field.type.is_ordered else dialect.text(snapshot.expressions[field.sql])
        for field in fields
    ]
    label = snapshot.expressions[LABEL]
    has_classes = snapshot.rows > ROWS and not fields[0].type.is_float
    drawn = drawn_sql(
        dialect, snapshot.identity, ROWS, snapshot.rows, label, snapshot.class_rows if has_classes else None
    )
    # Equal rows share a hash, so a table of few different rows may give far too many.
    rows = snapshot.engine.rows(
        f"SELECT {', '.join(items)} FROM {snapshot.origin}"
        f" WHERE {label} IS NOT NULL AND {drawn} LIMIT {10 * ROWS}"
    )
    return list(zip(*rows, strict=True)) or [()] * len(fields)


def _made(formula: Formula, first: str, second: str) -> Computed:
    return Computed(f"{first}{SIGNS[formula]}{second}", formula, (first, second))


def _of_numbers(numbers: Mapping[str, Floats]) -> Iterator[tuple[Computed, Floats]]:
    """The differences and ratios of like measures, the most alike first."""
    finite = {name: values[np.isfinite(values)] for name, values in numbers.items()}
    sizes = {
        name: float(np.median(abs(values[values != 0])))
        for name, values in finite.items()
        if len(np.unique(values)) >= FEWEST_NUMBERS and not naming.names_part_of_date(name)
    }

    def distance(pair: tuple[str, str]) -> tuple[bool, float]:
        return not _are_named_alike(*pair), abs(math.log(sizes[pair[0]]) - math.log(sizes[pair[1]]))

    for pair in sorted(combinations(sizes, 2), key=distance)[:MOST_PAIRS]:
        is_unnamed, log_factor = distance(pair)
        with np.errstate(all="ignore"):
            if log_factor <= math.log(SAME_SCALE):
                difference = np.round(numbers[pair[0]] - numbers[pair[1]], DIFFERENCE_DECIMALS)
                yield _made(Formula.DIFFERENCE, *pair), difference
            top, bottom = sorted(pair, key=lambda name: finite[name].min() > 0)
            is_near = log_factor <= math.log(SAME_ORDER) or not is_unnamed
            if is_near and finite[top].min() >= 0 and finite[bottom].min() > 0:
                yield _made(Formula.QUOTIENT, top, bottom), numbers[top] / numbers[bottom]


def _are_named_alike(first: str, second: str) -> bool:
    is_shared = not set(naming.words(first)).isdisjoint(naming.words(second))
    return is_shared or (naming.names_quantity(first) and naming.names_quantity(second))


def _equalities(texts: Mapping[str, Values]) -> Iterator[tuple[Computed, Floats]]:
    """Whether two categories with the same values agree. Flags and answers on one scale are no such pair."""
    counted = {
        name: Counter(value for value in values if value is not None) for name, values in texts.items()
    }
    varied = [name for name, rows in counted.items() if len(rows) > 2]

    def covered(name: str, other: str) -> float:
        return (
            sum(counted[name][value] for value in counted[name].keys() & counted[other].keys())
            / counted[name].total()
        )

    alike = (
        pair
        for pair in combinations(varied, 2)
        if min(covered(*pair), covered(*reversed(pair))) >= SHARED_VALUES
    )
    for first, second in sorted(alike, key=lambda pair: not _are_named_alike(*pair))[:MOST_PAIRS]:
        both = zip(texts[first], texts[second], strict=True)
        agreement = [math.nan if left is None or right is None else left == right for left, right in both]
        yield _made(Formula.EQUALITY, first, second), np.array(agreement, float)


def _delimiter(texts: Counter[str]) -> str:
    return max(DELIMITERS, key=lambda mark: sum(rows for text, rows in texts.items() if mark in text))


def _items(name: str, values: Values) -> Iterator[tuple[Computed, Floats]]:
    """Whether each common item is in a column of delimited lists."""
    texts = Counter(value for value in values if value)
    mark = _delimiter(texts)
    lists = {text: text.replace(f"{mark} ", mark).replace(f" {mark}", mark).split(mark) for text in texts}
    rows: Counter[str] = Counter()
    for text, items in lists.items():
        rows.update(dict.fromkeys(filter(None, items), texts[text]))
    common = sorted(
        (item for item in rows if rows[item] >= LEAST_ITEM_SHARE * len(values)),
        key=lambda item: (-rows[item], item),
    )
    common = common[:MOST_ITEMS]
    # In "Austin, TX" each part keeps its place.
    moves = {items[0] for items in lists.values()} & {item for items in lists.values() for item in items[1:]}
    if moves.isdisjoint(common) or sum(rows[item] for item in common) < ITEMS_COVERED * rows.total():
        return
    for item in common:
        has_item = np.array([item in lists.get(value, ()) for value in values], float)
        yield (
            Computed(f"{name}{SIGNS[Formula.ITEM]}{item}", Formula.ITEM, (name,), item=item, delimiter=mark),
            has_item,
        )
