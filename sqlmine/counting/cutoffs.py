"""A backtest's rows, level and score at each cutoff, from one scan of all the rows."""

from typing import Any

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.stats import auc
from sqlmine.base.values import ValueType
from sqlmine.columns.profiling import Profile
from sqlmine.data.tally import rounded
from sqlmine.model.predictors import CutoffResult
from sqlmine.model.structure import Structure, Unscored
from sqlmine.objectives.objective import Predicted
from sqlmine.source.snapshot import LABEL


def cutoff_results(
    structure: Structure, objective: Predicted[Any], positive: int | None, profile: Profile
) -> tuple[CutoffResult, ...]:
    """What the model makes of the rows at each cutoff, if it has several and one class of interest."""
    backtest = profile.extended.backtest
    if backtest is None or not backtest.has_earlier_cutoffs or (objective.labels[1:] and positive is None):
        return ()
    snapshot = profile.snapshot.all_rows
    dialect = snapshot.engine.dialect
    assert snapshot.target is not None
    fields = [snapshot.fields[name] for name in structure.columns]
    day = snapshot.fields[backtest.cutoff_column]
    rows = f"SELECT * FROM {snapshot.over(snapshot.target, day, *fields)}"
    columns = {field.name: (field.sql, field.type) for field in fields}
    relation, rule, _ = structure.answered(objective, Unscored(dialect, rows, (), columns, positive or 0))
    if objective.labels[1:]:
        literal = dialect.literal(objective.labels[positive or 0], snapshot.target.type)
        outcome = f"CASE WHEN {LABEL} = {literal} THEN 1 ELSE 0 END"
    else:
        outcome = dialect.position(LABEL, snapshot.target.type)
    place = dialect.index_in(day.sql, backtest.cutoffs, ValueType.DATE)
    cells = snapshot.engine.rows(
        f"SELECT place, part, COUNT(*), SUM(outcome) FROM (SELECT {place} AS place, {rule} AS part,"
        f" {outcome} AS outcome FROM {relation}) AS placed GROUP BY place, part"
    )
    counts, totals = np.zeros((2, len(backtest.cutoffs), len(structure.rules)))
    for cutoff, part, count, total in cells:
        counts[cutoff - 1, part - 1], totals[cutoff - 1, part - 1] = count, total
    expected = totals.sum(axis=0) / counts.sum(axis=0).clip(1)
    return tuple(
        CutoffResult(
            cutoff,
            int(rows.sum()),
            rounded(total.sum() / rows.sum()),
            rounded(rows @ expected / rows.sum()),
            _auc(expected, total, rows) if objective.labels[1:] else None,
        )
        for cutoff, rows, total in zip(backtest.cutoffs, counts, totals, strict=True)
        if rows.sum()
    )


def _auc(rates: Floats, cases: Floats, rows: Floats) -> float | None:
    area = auc(np.column_stack([rates, 1 - rates]), np.column_stack([cases, rows - cases]))
    return area and rounded(area)
