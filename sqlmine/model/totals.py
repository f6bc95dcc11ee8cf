"""The exact totals of each rule's rows, from one scan of all of them: of an amount, and of --sum's column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.columns.amounts import require_usable
from sqlmine.columns.profiling import Profile
from sqlmine.engines.dialect import select
from sqlmine.model.conditions import Columns
from sqlmine.model.model_sql import case_sql
from sqlmine.model.predictors import Predictor
from sqlmine.source.snapshot import LABEL, Field, Snapshot

DIGITS = 12
"""The further digits of a sum of doubles depend on the order of the rows."""


def with_totals(model: Predictor, profile: Profile, summed: Field | None) -> Predictor:
    """Fill in each rule's exact totals: of the target if it is an amount, and of the summed column."""
    snapshot = profile.snapshot.all_rows
    weighting = profile.weighting
    assert snapshot.target is not None
    dialect = snapshot.engine.dialect
    fields = list(filter(None, [snapshot.target if model.is_amount else None, summed]))
    if not fields:
        return model

    def number(field: Field) -> str:
        return dialect.position(snapshot.expressions[field.sql], field.type)

    weight = number(weighting.column.field) if weighting else "1"
    rule_sql = case_sql(model, dialect, lambda rule: str(rule.number - 1), columns_of(snapshot))
    terms = [weight, *(f"{weight} * {number(field)}" for field in fields)]
    rows, weights, *totals = sums_by(snapshot, rule_sql, model.leaves, terms).T
    for field, field_totals in zip(fields, totals, strict=True):
        require_usable(field.name, *field_totals)
    outcomes = [rule.outcome for rule in model.rules]
    if model.is_amount:
        # Sampling weights average one row, as they do for classes.
        scale = 1.0 if weighting and weighting.are_counts else rows.sum() / weights.sum()
        outcomes = [
            replace(
                outcome,
                rows=(int(support),),
                weights=(rounded(rule_weight * scale),),
                mean=rounded(total / (rule_weight or 1)),
            )
            for outcome, support, rule_weight, total in zip(outcomes, rows, weights, totals[0], strict=True)
        ]
    if summed:
        outcomes = [
            replace(outcome, summed=rounded(total))
            for outcome, total in zip(outcomes, totals[-1], strict=True)
        ]
    return model.with_outcomes(outcomes)


def columns_of(snapshot: Snapshot) -> Columns:
    """The SQL and type of each of a snapshot's columns, over its `origin`."""
    return {name: (snapshot.columns[name], field.type) for name, field in snapshot.fields.items()}


def sums_by(snapshot: Snapshot, part: str, parts: int, numbers: Sequence[str]) -> Floats:
    """Count the labelled rows of each part, and sum some numbers over them.

    The shape is (parts, 1 + numbers). All SQL is over the snapshot's `origin`.
    """
    columns = {"part": part, LABEL: snapshot.expressions[LABEL]}
    columns |= {f"n{index}": sql for index, sql in enumerate(numbers)}
    sums = "".join(f", COALESCE(SUM(n{index}), 0)" for index in range(len(numbers)))
    totals = np.zeros((parts, 1 + len(numbers)))
    for place, *cells in snapshot.engine.rows(
        f"SELECT part, COUNT(*){sums} FROM ({select(columns, snapshot.origin)}) AS placed"
        f" WHERE {LABEL} IS NOT NULL GROUP BY part"
    ):
        totals[place] = cells
    snapshot.require_unchanged(totals[:, 0].sum())
    return totals


def rounded(number: float) -> float:
    """A sum without the digits that depend on the order of the rows, and never -0."""
    return float(f"{number:.{DIGITS}g}") + 0.0
