"""The groupings whose groups, and not whose rows, may be the cases of a comparison."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlmine.base import naming
from sqlmine.columns import shapes
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import Summary

MOST_PROPOSED = 6
"""Each costs a sort of the searched rows, and may cost a scan of all."""


@dataclass(frozen=True)
class ProposedCases:
    """A grouping, and why its groups may be cases."""

    grouping: Grouping
    is_stated: bool = False
    """Whether the user says so, or counts its distinct values."""
    is_named: bool = False
    """Whether it is stated, a foreign key, or named as an id. Any other must show that it clusters."""


def propose_cases(roles: ColumnRoles, stated: str | None, counted: Collection[str]) -> list[ProposedCases]:
    """The `stated` column and the `counted` ones. Unless one is stated, also ids and related rows."""
    profile = roles.profile
    names = [profile.column_for("group_by", stated).name] if stated else []
    given = [Grouping.of(profile.columns[name]) for name in dict.fromkeys([*names, *counted])]
    proposed = [ProposedCases(grouping, is_stated=True, is_named=True) for grouping in given]
    if stated:
        return proposed
    named = [Grouping.of(column) for column in profile.columns.values() if _names_cases(profile, column)]
    proposed += [ProposedCases(grouping, is_named=True) for grouping in named]
    related = [clustering.grouping for clustering in roles.evidence.related.clusterings]
    # Days are cases too, but their number is not left to chance: see `timelines.py`.
    times = {
        *profile.target_reads,
        *(name for axis in profile.times for name in axis.reads if axis.is_surely_time),
    }
    for grouping in related:
        reads = [field for field in grouping.reads if field.name in profile.columns]
        if reads and not all(field.name in times or field.type.is_moment for field in reads):
            proposed.append(ProposedCases(grouping))
    by_name: dict[str, ProposedCases] = {}
    for cases in proposed:
        by_name.setdefault(cases.grouping.name, cases)
    return list(by_name.values())[:MOST_PROPOSED]


def _names_cases(profile: Profile, column: Summary) -> bool:
    name = column.name
    is_foreign_key = any(key.columns == (name,) for key in profile.source.keys.foreign)
    return (
        (is_foreign_key or naming.names_identifier(name))
        and name not in profile.target_reads
        and (column.type.is_text or shapes.is_whole(column))
        and FEWEST_GROUPS <= column.groups - bool(column.missing) < column.present
    )
