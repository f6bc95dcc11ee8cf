"""ENUMs and ordered categoricals, whose declared order is kept where the classes follow it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.hedges import Interval, Vocabulary
from sqlmine.hedges.language import StatedScale
from sqlmine.profile.grouping import Grouper, Grouping
from sqlmine.profile.mixed import FEWEST_VALUES, Meaning, Mixed, Term, ordered_levels
from sqlmine.profile.summaries import Summary
from sqlmine.source.snapshot import Field
from sqlmine.stats import is_significant, rising_fit
from sqlmine.values import ValueType

SIGNIFICANCE = 0.01


def declared_orders(
    grouper: Grouper, columns: Mapping[str, Summary], required: set[str], vocabulary: Vocabulary
) -> Iterator[tuple[str, Mixed]]:
    """Those in `required` keep their order whatever the classes do."""
    dialect = grouper.snapshot.engine.dialect
    for declared in grouper.snapshot.source.columns:
        column, levels = columns.get(declared.name), ordered_levels(declared, vocabulary)
        if not (column and levels):
            continue
        rank = f"COALESCE({dialect.index_in(column.field.sql, levels, column.type)}, 0)"
        ranks = Grouping(Field(column.name, ValueType.INTEGER, rank), (column.field,), len(levels) + 1)
        counts = grouper.by_step([ranks]) if grouper.target and column.name not in required else []
        if column.name in required or any(_follows_order(one.counts[one.keys > 0]) for one in counts):
            yield column.name, _as_scale(column, levels, vocabulary)


def _follows_order(counts: Floats) -> bool:
    """Whether some class's rate has a trend, from which it nowhere turns back by more than chance."""
    counts = counts[:, counts.sum(axis=0) > 0]
    if len(counts) < FEWEST_VALUES or counts.shape[1] < 2:
        return False
    sizes, places = counts.sum(axis=1), np.arange(len(counts))
    places = places - np.average(places, weights=sizes)
    # A class between two others may peak in the middle, so only the one with the strongest trend is judged.
    shares = counts.sum(axis=0) / sizes.sum()
    trends = (places @ counts) ** 2 / (sizes @ places**2) / (shares * (1 - shares))
    label = int(trends.argmax())
    rates = counts[:, label] / sizes * np.sign(places @ counts[:, label])
    fitted = rising_fit(rates, sizes).round(9)
    departure = sizes @ (rates - fitted) ** 2 / (shares[label] * (1 - shares[label]))
    is_broken = is_significant(departure, len(rates) - len(np.unique(fitted)), SIGNIFICANCE)
    return is_significant(trends[label], 1, SIGNIFICANCE) and not is_broken


def _as_scale(column: Summary, levels: list[str], vocabulary: Vocabulary) -> Mixed:
    rows = {one.text: one.rows for one in column.values}
    terms = [
        Meaning(
            Term(one, False, (one,), rows.get(one, 0)), Interval(at / len(levels), (at + 1) / len(levels))
        )
        for at, one in enumerate(levels)
    ]
    # As `Mixed.terms` asks, those in the table come first.
    terms.sort(key=lambda one: not one.term.rows)
    unplaced = sorted((one for one in column.values if one.text not in levels), key=lambda one: -one.rows)
    off_scale = sorted(one.text for one in unplaced if vocabulary.is_off_scale(one.text))
    no_numbers = replace(column, values=(), present=0, missing=column.present + column.missing)
    unplaced_rows = sum(one.rows for one in unplaced)
    return Mixed(
        no_numbers, terms, unplaced, unplaced_rows, StatedScale(Interval(0, 1)), off_scale, is_declared=True
    )
