"""The exact rows of a scorecard's bands and lines, from one scan of all the source's rows."""

from dataclasses import replace

import numpy as np

from sqlmine.columns.amounts import require_usable
from sqlmine.columns.profiling import Profile
from sqlmine.engines.dialect import select
from sqlmine.model.lines import probability_sql
from sqlmine.model.rules import Forecast, Outcome, with_priors
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.totals import columns_of, rounded
from sqlmine.source.snapshot import LABEL


def with_counts(model: Scorecard, profile: Profile) -> Scorecard:
    """Fill in the rows of a scorecard's bands and lines.

    The bands must come with their predicted class or, for an amount, their margins.
    """
    snapshot = profile.snapshot.all_rows
    weighting = profile.weighting
    assert snapshot.target is not None
    dialect = snapshot.engine.dialect
    columns = columns_of(snapshot)
    target_type = snapshot.target.type
    weight = weighting and dialect.position(
        snapshot.expressions[weighting.column.field.sql], weighting.column.type
    )
    line_points = {f"p{place}": line.sql(dialect, columns) for place, line in enumerate(model.lines)}
    rows = select({**line_points, LABEL: snapshot.expressions[LABEL], "w": weight or "1"}, snapshot.origin)
    if model.is_amount:
        actual = dialect.position(LABEL, target_type)
        predicted = model.amount_sql(dialect, "points")
    else:
        is_case = f"{LABEL} = {dialect.literal(model.classes[model.points_class], target_type)}"
        actual = f"CASE WHEN {is_case} THEN 1 ELSE 0 END"
        predicted = probability_sql(dialect, "points")
    sums = ["COUNT(*)", f"SUM({actual})", "SUM(w)", f"SUM(w * {actual})", f"SUM(w * {predicted})"]
    sums += [f"COUNT(NULLIF({name}, 0))" for name in line_points]
    scored = dialect.with_column(
        f"SELECT * FROM ({rows}) AS parts WHERE {LABEL} IS NOT NULL", " + ".join(line_points), "points"
    )
    band_sums = np.zeros((len(model.rules), len(sums)))
    for band, *cells in snapshot.engine.rows(
        f"SELECT band, {', '.join(sums)} FROM (SELECT *, {model.band_sql(dialect, 'points')} AS band"
        f" FROM {scored}) AS banded GROUP BY band"
    ):
        band_sums[band - 1] = cells
    counts, weighted, by_line = np.split(band_sums, [2, 5], axis=1)
    snapshot.require_unchanged(counts[:, 0].sum())
    require_usable(snapshot.target.name, *weighted[:, 1])
    if not (weighting and weighting.are_counts):
        # Sampling weights average one row.
        weighted *= snapshot.rows / weighted[:, 0].sum()
    supports = [snapshot.rows, *map(int, by_line[:, 1:].sum(axis=0))]
    lines = tuple(replace(line, support=rows) for line, rows in zip(model.lines, supports, strict=True))
    bands = (
        replace(band, outcome=_outcome(model, band.outcome, *totals))
        for band, totals in zip(model.rules, np.hstack([counts, weighted]).tolist(), strict=True)
    )
    return replace(model, lines=lines, rules=with_priors(list(bands)))


def _outcome(
    model: Scorecard, band: Outcome, rows: float, cases: float, weight: float, total: float, predicted: float
) -> Outcome:
    mean = rounded(predicted / (weight or 1))
    if band.forecast:
        forecast = Forecast(*(rounded(mean + margin) for margin in band.forecast))
        return Outcome(
            0, (int(rows),), (rounded(weight),), mean=rounded(total / (weight or 1)), forecast=forecast
        )
    by_class = [
        (int(rows - cases), rounded(weight - total), rounded(1 - mean)),
        (int(cases), rounded(total), mean),
    ]
    if not model.points_class:
        by_class.reverse()
    counts, weights, probabilities = zip(*by_class, strict=True)
    return Outcome(band.prediction, counts, weights, probabilities)
