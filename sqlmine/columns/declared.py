"""ENUMs and ordered categoricals, whose declared order is kept where the classes follow it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import DECLARED_ORDER_LEVEL
from sqlmine.base.stats import is_significant, rising_fit
from sqlmine.base.values import ValueType
from sqlmine.columns.grouping import Grouper, Grouping
from sqlmine.columns.mixed import FEWEST_VALUES, Meaning, Mixed, Term, ordered_levels
from sqlmine.columns.summaries import Summary
from sqlmine.hedges import Interval, Vocabulary
from sqlmine.hedges.language import StatedScale
from sqlmine.source.snapshot import Field


def declared_orders(
    grouper: Grouper, columns: Mapping[str, Summary], required: set[str], vocabulary: Vocabulary
) -> Iterator[tuple[str, Mixed]]:
    """The name and scale of each column whose declared order the classes follow.

    The columns in `required` keep their order whatever the classes do.
    """
    dialect = grouper.snapshot.engine.dialect
    for declared in grouper.snapshot.source.columns:
        column = columns.get(declared.name)
        levels = ordered_levels(declared, vocabulary)
        if not (column and levels):
            continue
        rank = f"COALESCE({dialect.index_in(column.field.sql, levels, column.type)}, 0)"
        ranks = Grouping(Field(column.name, ValueType.INTEGER, rank), (column.field,), len(levels) + 1)
        counts = grouper.by_step([ranks]) if grouper.target and column.name not in required else []
        is_followed = any(_follows_order(by_rank.counts[by_rank.keys > 0]) for by_rank in counts)
        if column.name in required or is_followed:
            yield column.name, _as_scale(column, levels, vocabulary)


def _follows_order(counts: Floats) -> bool:
    """Whether some class's rate has a trend, from which it nowhere turns back by more than chance."""
    counts = counts[:, counts.sum(axis=0) > 0]
    if len(counts) < FEWEST_VALUES or counts.shape[1] < 2:
        return False
    sizes = counts.sum(axis=1)
    places = np.arange(len(counts))
    places = places - np.average(places, weights=sizes)
    # A class between two others may peak in the middle, so only the one with the strongest trend is judged.
    shares = counts.sum(axis=0) / sizes.sum()
    trends = (places @ counts) ** 2 / (sizes @ places**2) / (shares * (1 - shares))
    label = int(trends.argmax())
    rates = counts[:, label] / sizes * np.sign(places @ counts[:, label])
    fitted = rising_fit(rates, sizes).round(9)
    departure = sizes @ (rates - fitted) ** 2 / (shares[label] * (1 - shares[label]))
    is_broken = is_significant(departure, len(rates) - len(np.unique(fitted)), DECLARED_ORDER_LEVEL)
    return is_significant(trends[label], 1, DECLARED_ORDER_LEVEL) and not is_broken


def _as_scale(column: Summary, levels: list[str], vocabulary: Vocabulary) -> Mixed:
    rows = {value.text: value.rows for value in column.values}
    terms = [
        Meaning(
            Term(level, False, (level,), rows.get(level, 0)),
            Interval(place / len(levels), (place + 1) / len(levels)),
        )
        for place, level in enumerate(levels)
    ]
    # As `Mixed.terms` asks, those in the table come first.
    terms.sort(key=lambda meaning: not meaning.term.rows)
    unplaced = [value for value in column.values if value.text not in levels]
    unplaced.sort(key=lambda value: -value.rows)
    off_scale = sorted(value.text for value in unplaced if vocabulary.is_off_scale(value.text))
    no_numbers = replace(column, values=(), present=0, missing=column.present + column.missing)
    unplaced_rows = sum(value.rows for value in unplaced)
    return Mixed(
        no_numbers, terms, unplaced, unplaced_rows, StatedScale(Interval(0, 1)), off_scale, is_declared=True
    )
