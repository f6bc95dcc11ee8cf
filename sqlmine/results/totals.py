"""The exact totals of each rule's rows, from one scan of all of them: of an amount, and of --sum's column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.engines.dialect import select
from sqlmine.profile.amounts import require_usable
from sqlmine.profile.profiling import Profile
from sqlmine.results.conditions import Columns
from sqlmine.results.model_sql import case_sql
from sqlmine.results.predictors import Predictor
from sqlmine.source.snapshot import LABEL, Field, Snapshot

DIGITS = 12
"""The further digits of a sum of doubles depend on the order of the rows."""


def with_totals(model: Predictor, profile: Profile, summed: Field | None) -> Predictor:
    snapshot, weighting = profile.snapshot.all_rows, profile.weighting
    assert snapshot.target is not None
    dialect = snapshot.engine.dialect
    fields = list(filter(None, [snapshot.target if model.is_amount else None, summed]))
    if not fields:
        return model

    def number(field: Field) -> str:
        return dialect.position(snapshot.expressions[field.sql], field.type)

    weight = number(weighting.column.field) if weighting else "1"
    rule = case_sql(model, dialect, lambda one: str(one.number - 1), columns_of(snapshot))
    rows, weights, *totals = sums_by(
        snapshot, rule, model.leaves, [weight, *(f"{weight} * {number(one)}" for one in fields)]
    ).T
    for field, own in zip(fields, totals, strict=True):
        require_usable(field.name, *own)
    outcomes = [rule.outcome for rule in model.rules]
    if model.is_amount:
        # Sampling weights average one row, as they do for classes.
        scale = 1.0 if weighting and weighting.are_counts else rows.sum() / weights.sum()
        outcomes = [
            replace(one, rows=(int(n),), weights=(rounded(w * scale),), mean=rounded(total / (w or 1)))
            for one, n, w, total in zip(outcomes, rows, weights, totals[0], strict=True)
        ]
    if summed:
        outcomes = [
            replace(one, summed=rounded(total)) for one, total in zip(outcomes, totals[-1], strict=True)
        ]
    return model.with_outcomes(outcomes)


def columns_of(snapshot: Snapshot) -> Columns:
    return {name: (snapshot.columns[name], field.type) for name, field in snapshot.fields.items()}


def sums_by(snapshot: Snapshot, part: str, parts: int, numbers: Sequence[str]) -> Floats:
    """Shape (parts, 1 + numbers): the labelled rows of each part, and the sums. All SQL is over `origin`."""
    items = {"part": part, LABEL: snapshot.expressions[LABEL]} | {
        f"n{at}": sql for at, sql in enumerate(numbers)
    }
    sums = "".join(f", COALESCE(SUM(n{at}), 0)" for at in range(len(numbers)))
    found = np.zeros((parts, 1 + len(numbers)))
    for place, *cells in snapshot.engine.rows(
        f"SELECT part, COUNT(*){sums} FROM ({select(items, snapshot.origin)}) AS placed"
        f" WHERE {LABEL} IS NOT NULL GROUP BY part"
    ):
        found[place] = cells
    snapshot.require_unchanged(found[:, 0].sum())
    return found


def rounded(number: float) -> float:
    return float(f"{number:.{DIGITS}g}") + 0.0
