"""Keeping the distance current as rows come and go (IFW_FDAR_AdObj, and its reconstructed counterpart)."""

from collections.abc import Mapping, Sequence
from contextlib import closing

from sqlmine.model.tracking import ColumnSet, PairSums
from sqlmine.selection.fuzzy.copies import Comparison
from sqlmine.selection.fuzzy.measures import Distance
from sqlmine.selection.fuzzy.search import Greedy


def updated_sums(
    comparison: Comparison, sums: Mapping[ColumnSet, PairSums], *, together: bool
) -> dict[ColumnSet, PairSums]:
    """The sums after the change, from only the pairs that have a changed row.

    With δ = +1 for an added row and -1 for a removed one, a sum over pairs grows by
    Σ δ(x)·(old(y) + new(y))·q(x, y). That is the thesis's 2·Σ(S, old) + Σ(S, S) for rows added, and
    -2·Σ(S, old) + Σ(S, S) for rows removed.
    """
    with closing(comparison.pairs("now - was")) as changed, closing(comparison.pairs("now + was")) as either:
        growth = changed.sums_with(either, [sorted(columns) for columns in sums], together=together)
    return {columns: sums[columns] + more for columns, more in zip(sums, growth, strict=True)}


def sums_to_keep(
    search: Greedy, distance: Distance, order: Sequence[int], reduct: Sequence[int]
) -> dict[ColumnSet, PairSums]:
    """The sums that show, without a pass over all pairs, whether a reduct must be revised."""
    everything = range(search.columns)
    sets = [order[:size] for size in range(1, len(order) + 1)]
    sets += [reduct, *([other for other in reduct if other != column] for column in reduct)]
    sets += [[*reduct, column] for column in everything] if search.corrected else [everything]
    for columns in sets:
        distance.score(list(dict.fromkeys(columns)), corrected=False)
    return {frozenset(columns): distance.known[frozenset(columns)] for columns in sets if columns}


def revised_order(order: Sequence[int], selected: int, old: Sequence[int], new: Sequence[int]) -> list[int]:
    """The order of the columns once the reduct `old` has become `new`. Its additions extend the selection."""
    stays = [column for column in order if column in new or column not in old]
    head = [column for column in stays if column in order[:selected]]
    return list(dict.fromkeys([*head, *(column for column in new if column not in old), *stays]))
