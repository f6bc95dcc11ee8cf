"""The ways in which rows may be related without a column that names their group.

Each pass only proposes groupings. All must then pass the test of `Clustering.of`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from sqlmine.columns import shapes
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.copies import equal_in
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.near_copies import near_copies
from sqlmine.columns.profiling import Profile
from sqlmine.columns.summaries import Summary
from sqlmine.source.snapshot import Field
from sqlmine.source.tables import NEAR_KEY_SHARE
from sqlmine.source.withholding import KEY_SEPARATORS, LONGEST_KEY_SUFFIX

KEY_PREFIX = re.compile(rf"(.+)[{KEY_SEPARATORS}][^{KEY_SEPARATORS}@]{{1,{LONGEST_KEY_SUFFIX}}}")

Pass = Callable[[Profile, Sequence[Summary]], Iterable[Grouping]]
"""Proposes groupings, given the columns that are learned from."""


def key_prefixes(profile: Profile, _: Sequence[Summary]) -> Iterator[Grouping]:
    """The part of a composite key such as `10248-2` that names the parent, if it always has one length."""
    for column in profile.columns.values():
        if column.type.is_text and column.values and shapes.is_near_unique(column):
            matches = (KEY_PREFIX.fullmatch(value.text) for value in column.values)
            [(length, count)] = Counter(len(match[1]) if match else 0 for match in matches).most_common(1)
            if length and count >= NEAR_KEY_SHARE * len(column.values):
                sql = f"SUBSTR({column.field.sql}, 1, {length})"
                prefix = Field(f"start of {column.name}", column.type, sql)
                yield Grouping(prefix, (column.field,), column.groups // FEWEST_GROUPS)


def days(profile: Profile, _: Sequence[Summary]) -> Iterator[Grouping]:
    """The rows of one day, by any time axis."""
    for axis in profile.times:
        if day := axis.day(profile.snapshot.engine.dialect):
            yield day


def equal_rows(profile: Profile, columns: Sequence[Summary]) -> Iterator[Grouping]:
    """Copies of a row. They may differ in what is near-unique, such as an amount or the time of an import."""
    repeating = [column for column in columns if column.distinct and not shapes.is_near_unique(column)]
    # The values of a long column of measurements are not counted, so they may repeat or not.
    may_be_exact_copies = all(column in repeating or column.distinct is None for column in columns)
    if may_be_exact_copies:
        yield from equal_in(profile.snapshot, columns)
    if len(repeating) < len(columns):
        yield from equal_in(profile.snapshot, repeating)


def equal_measurements(profile: Profile, columns: Sequence[Summary]) -> Iterable[Grouping]:
    """The rows of a parent that has all the measurements."""
    measurements = list(filter(shapes.has_many_numbers, columns))
    return (
        equal_in(profile.snapshot, measurements, is_by_amounts=True)
        if len(measurements) < len(columns)
        else ()
    )


def nearly_equal_rows(profile: Profile, columns: Sequence[Summary]) -> Iterable[Grouping]:
    """The rows of a parent that has some of the measurements, or nearly fixes them."""
    return near_copies(profile.snapshot, columns)


PASSES: Sequence[Pass] = (key_prefixes, days, equal_rows, equal_measurements, nearly_equal_rows)
