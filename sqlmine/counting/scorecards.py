"""The exact rows of a scorecard's bands and lines, from one scan of all the source's rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from sqlmine.columns.amounts import require_usable
from sqlmine.columns.profiling import Profile
from sqlmine.counting.rules import SUMMED, rows_per_weight, weighted_rows, with_summed
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, WEIGHT, rounded, tally_snapshot
from sqlmine.engines.dialect import select
from sqlmine.model.scorecards import Scorecard
from sqlmine.objectives.objective import Predicted
from sqlmine.source.snapshot import LABEL, Field

EXPECTED = "expected"


def with_counts(
    card: Scorecard, objective: Predicted[Any], profile: Profile, summed: Field | None
) -> Scorecard:
    """Fill in the rows of a scorecard's bands and lines, and each band's total of any summed column.

    The bands must come with their predicted class or, for an amount, their margins.
    """
    snapshot = profile.snapshot.all_rows
    dialect = snapshot.engine.dialect
    given = weighted_rows(profile)
    line_points = {
        f"p{place}": line.sql(dialect, snapshot.typed_columns) for place, line in enumerate(card.lines)
    }
    carried = {LABEL: given.target.sql, "w": given.weight or "1"}
    if summed:
        carried[SUMMED] = snapshot.number_sql(summed)
    by_line = select(line_points | carried, given.relation)
    rows = replace(
        given,
        relation=dialect.with_column(by_line, " + ".join(line_points), "points"),
        target=replace(given.target, sql=LABEL),
        weight=given.weight and "w",
    )
    terms = {name: f"CASE WHEN {name} <> 0 THEN 1 ELSE 0 END" for name in line_points}
    terms[EXPECTED] = rows.weighted(card.link.expected_sql("points", dialect))
    if summed:
        terms[SUMMED] = rows.weighted(SUMMED)
    band = Key(f"{card.band_sql(dialect, 'points')} - 1", range(len(card.rules)))
    counted = tally_snapshot(snapshot, band, objective, terms, rows)
    for term in objective.terms(rows):
        require_usable(rows.target.name, *counted.by_part(term))

    weights = counted.by_part(WEIGHT)
    expected = list(map(rounded, counted.by_part(EXPECTED) / np.where(weights, weights, 1)))
    scale = rows_per_weight(counted[ROWS].sum(), counted[WEIGHT].sum(), profile)
    outcomes = card.link.counted(card.outcomes, counted, scale, expected)
    supports = [snapshot.rows, *(int(counted[name].sum()) for name in list(line_points)[1:])]
    lines = tuple(replace(line, support=support) for line, support in zip(card.lines, supports, strict=True))
    return replace(card.with_outcomes(with_summed(outcomes, counted, summed)), lines=lines)
