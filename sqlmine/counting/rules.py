"""Each rule's exact totals, of the objective and of a summed column, from one scan of all the rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from sqlmine.columns.amounts import require_usable
from sqlmine.columns.profiling import Profile
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, WEIGHT, LabelledRows, Tally, rounded, tally_snapshot
from sqlmine.model.structure import Partition
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import Outcome
from sqlmine.source.snapshot import Field

SUMMED = "summed"
APartition = TypeVar("APartition", bound=Partition)


def with_totals(
    structure: APartition, objective: Predicted[Any], profile: Profile, summed: Field | None
) -> APartition:
    """Fill in each rule's exact totals: those that the objective sums, and that of the summed column."""
    snapshot = profile.snapshot.all_rows
    rows = weighted_rows(profile)
    terms = objective.terms(rows)
    further = {SUMMED: rows.weighted(snapshot.number_sql(summed))} if summed else {}
    if not (terms or further):
        return structure
    rule_sql = structure.case_sql(map(str, count()), snapshot.engine.dialect, snapshot.typed_columns)
    counted = tally_snapshot(snapshot, Key(rule_sql, range(structure.size)), objective, further, rows)
    for term in terms:
        require_usable(rows.target.name, *counted.by_part(term))
    scale = rows_per_weight(counted[ROWS].sum(), counted[WEIGHT].sum(), profile)
    outcomes = objective.recounted(structure.outcomes, counted, scale)
    return structure.with_outcomes(with_summed(outcomes, counted, summed))


def with_summed(outcomes: Sequence[Outcome], counted: Tally, summed: Field | None) -> Sequence[Outcome]:
    """The outcomes with their totals of any summed column, which the tally has as SUMMED."""
    if not summed:
        return outcomes
    totals = counted.by_part(SUMMED)
    require_usable(summed.name, *totals)
    return [replace(outcome, summed=rounded(total)) for outcome, total in zip(outcomes, totals, strict=True)]


def weighted_rows(profile: Profile) -> LabelledRows:
    """All the source's rows that have a target, with the user's weights."""
    weighting = profile.weighting
    return LabelledRows.of(profile.snapshot.all_rows, weighting.column.field if weighting else None)


def rows_per_weight(rows: float, weight: float, profile: Profile) -> float:
    """What turns a tally's weights into rows. Counts are rows already; sampling weights average one row."""
    if profile.weighting and profile.weighting.are_counts:
        return 1.0
    return float(rows / weight)
