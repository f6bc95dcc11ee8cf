"""Values that only changed their name between the periods, such as `N` and `North`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.base.significance import NEW_VALUE_NATS
from sqlmine.data.compared import ComparedRows
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING, NominalEncoding
from sqlmine.model.conditions import Condition

SIZE_FACTOR = 1.5
"""A value's share of the rows under its new name is within this factor of that under its old one."""
FEW_VALUES = 12
"""Among more, such as customers, one may well go just as another comes."""
MOST_SWAPPED = 100
"""Where more values come or go, that is the nature of the column."""


@dataclass(frozen=True)
class Rename:
    """A value that has one name before, and another after."""

    column: str
    old: str
    new: str


def swaps(rows: ComparedRows, codes: Integers, *, has_units: bool) -> Iterator[tuple[int, int, bool]]:
    """Each pair of a gone and a new code that have about as many rows, and whether all others stay."""
    counts = rows.by_side(1.0, codes)
    shares = counts / counts.sum(axis=0)
    # In a table of totals no value is absent by chance.
    is_sure = has_units | (counts @ -np.log(counts.sum(axis=0) / len(rows)) > NEW_VALUE_NATS)
    is_sure &= np.arange(len(counts)) != MISSING
    gone, new = (
        np.flatnonzero(is_sure & (counts[:, side] > 0) & (counts[:, 1 - side] == 0)) for side in (0, 1)
    )
    if len(gone) + len(new) <= MOST_SWAPPED:
        for old in gone.tolist():
            for code in new[abs(np.log(shares[new, 1] / shares[old, 0])) <= np.log(SIZE_FACTOR)].tolist():
                yield old, code, len(gone) == len(new) == 1 and bool(counts.all(axis=1).any())


def with_old_names(
    dataset: Dataset, rows: ComparedRows, features: Iterable[int], *, has_units: bool
) -> tuple[ComparedRows, list[Rename]]:
    """The rows with each renamed value under its old code, and the renames.

    The names must be alike, or else the two be all that came or went, among a few values, and add alike.
    """
    codes = rows.codes.copy()
    renames: list[Rename] = []
    for feature in features:
        encoding = dataset.features[feature]
        if not (isinstance(encoding, NominalEncoding) and encoding.field.type.is_text):
            continue
        taken = {encoding.rare}
        for old, new, is_only in swaps(rows, rows.codes[feature], has_units=has_units):
            if taken.isdisjoint((old, new)):
                rename = Rename(encoding.field.name, encoding.values[old - 1], encoding.values[new - 1])
                if _are_alike(rename.old, rename.new) or (
                    is_only and len(encoding.values) <= FEW_VALUES and _add_alike(rows, feature, old, new)
                ):
                    taken |= {old, new}
                    renames.append(rename)
                    codes[feature, codes[feature] == new] = old
    return replace(rows, codes=codes), renames


def with_both_names(condition: Condition, renames: Sequence[Rename]) -> Condition:
    """The condition with each renamed value under its new name too."""
    new_names = {rename.old: rename.new for rename in renames if rename.column == condition.column}

    def both(values: Sequence[str]) -> tuple[str, ...]:
        old = [value for value in values if value not in new_names.values()]
        return (*old, *(new_names[value] for value in old if value in new_names))

    among = condition.among and both(condition.among)
    return replace(
        condition, among=among, excluded=both(condition.excluded), remaining=both(condition.remaining)
    )


def _are_alike(first: str, second: str) -> bool:
    """Whether the names differ only in case, spaces or marks, or one is a short form of the other."""
    short, long = sorted(("".join(filter(str.isalnum, name.casefold())) for name in (first, second)), key=len)
    letters = iter(long)
    abbreviates = (
        2 * len(short) <= len(long) and short[:1] == long[:1] and all(letter in letters for letter in short)
    )
    return short == long or abbreviates


def _add_alike(rows: ComparedRows, feature: int, old: int, new: int) -> bool:
    """Whether the rows of two codes add about the same to the metric, as a share of their periods."""
    totals = rows.by_side(rows.weight * abs(rows.numerator), rows.codes[feature])
    old_share, new_share = totals[old, 0] * totals[:, 1].sum(), totals[new, 1] * totals[:, 0].sum()
    return bool(old_share <= SIZE_FACTOR * new_share and new_share <= SIZE_FACTOR * old_share)
