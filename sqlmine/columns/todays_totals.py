"""In a backtest, columns that are computed from the events up to today: a running total, or a tier."""

import math

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.values import ValueType
from sqlmine.columns.profiling import Profile
from sqlmine.columns.summaries import Summary
from sqlmine.source.backtest import Backtest
from sqlmine.source.correlations import squared_correlations
from sqlmine.source.derived import Cutoff
from sqlmine.source.probes import FIRST, Probes, Trailing
from sqlmine.source.snapshot import Field

CLOSER = 0.9
"""A running total leaves unexplained under this share of what the total up to the cutoff leaves."""
MOST_TIERS = 20
FEWEST_ROWS = 50
BUCKETS_PER_E = 40
"""Totals are compared in buckets of 2.5%."""
MOST_DISORDER = 0.03
LEAST_DISORDER_BEFORE = 0.02
TIMES_BEFORE = 3
"""A recomputed column all but follows the latest total. With the earlier one it has so much more disorder."""


class TotalsCheck:
    """Compares one column with the counts and totals of the rows' events, at the last cutoff."""

    def __init__(self, profile: Profile, backtest: Backtest, probes: Probes, column: Summary) -> None:
        snapshot = profile.snapshot
        self._engine = snapshot.engine
        self._fields = snapshot.fields
        self._probes = probes
        self._column = column
        dialect = self._engine.dialect
        day = snapshot.fields[backtest.cutoff_column]
        read = [snapshot.fields[name] for name in (*probes.names, *probes.totals)]
        last = dialect.literal(backtest.cutoffs[-1], ValueType.DATE)
        rows = snapshot.over(column.field, day, *read)
        self._rows = f"{rows} WHERE {day.sql} = {last} AND {column.field.sql} IS NOT NULL"
        self._first_age = f"{Cutoff(days=(probes.end,)).age(dialect, day.sql)} + {self._fields[FIRST].sql}"

    def is_running_total(self, least_fit: float) -> bool:
        """Whether the column is nearer to a total over all time than to any up to the cutoff."""
        if not (self._column.type.is_number and self._probes.totals):
            return False
        if self._engine.row(f"SELECT COUNT(*) FROM {self._rows}")[0] < FEWEST_ROWS:
            return False
        fits = self._fits(self._rows, [name for pair in self._probes.totals.items() for name in pair])
        so_far, ever = (max(np.nan_to_num(side)) for side in (fits[::2], fits[1::2]))
        return bool(ever >= least_fit and 1 - ever < CLOSER * (1 - so_far) - 1e-9)

    def is_recomputed(self) -> bool:
        """Whether the column follows a total of the data's last days, and far less that of earlier ones."""
        for trailing in self._probes.trailing:
            latest, earlier = self._disorders(trailing)
            if latest <= MOST_DISORDER and earlier >= max(
                TIMES_BEFORE * latest, latest + LEAST_DISORDER_BEFORE
            ):
                return True
        return False

    def _disorders(self, trailing: Trailing) -> list[float]:
        """How far the column is from following the latest and the earlier total."""
        rows = f"{self._rows} AND {self._first_age} >= {trailing.days}"
        names = [trailing.latest, trailing.earlier]
        if self._column.groups > MOST_TIERS:
            return (
                [1 - fit for fit in self._fits(rows, names)]
                if self._column.type.is_number
                else [math.nan] * 2
            )
        return [self._misordered(rows, self._fields[name]) for name in names]

    def _fits(self, rows: str, names: list[str]) -> list[float]:
        fields = [self._column.field, *(self._fields[name] for name in names)]
        number, *others = (self._engine.dialect.position(field.sql, field.type) for field in fields)
        return squared_correlations(self._engine, rows, number, others)

    def _misordered(self, rows: str, total: Field) -> float:
        """The share of the pairs of rows in two tiers in which the lower tier has the greater total."""
        dialect = self._engine.dialect
        amount = dialect.position(total.sql, total.type)
        bucket = (
            f"CASE WHEN {amount} > 0 THEN {dialect.floor(f'LN(1 + {amount}) * {BUCKETS_PER_E}')} ELSE 0 END"
        )
        tier = self._column.field.sql
        cells = self._engine.rows(
            f"SELECT {dialect.text(f'MIN({dialect.sortable(tier, self._column.type)})')}, bucket, COUNT(*)"
            f" FROM (SELECT {tier}, {bucket} AS bucket FROM {rows}) AS placed GROUP BY {tier}, bucket"
        )
        if sum(count for *_, count in cells) < FEWEST_ROWS:
            return math.nan
        names, buckets, counts = zip(*cells, strict=True)
        _, tiers = np.unique(names, return_inverse=True)
        _, places = np.unique(buckets, return_inverse=True)
        table = np.zeros((tiers.max() + 1, places.max() + 1))
        np.add.at(table, (tiers, places), counts)
        return _disorder(table)


def _disorder(rows: Floats) -> float:
    """The share of pairs against the tiers' best order, from rows by tier and bucket. Ties count half."""
    wins = rows @ (rows.cumsum(axis=1) - rows / 2).T
    np.fill_diagonal(wins, 0)
    return float(np.minimum(wins, wins.T).sum() / 2 / wins.sum()) if wins.sum() else math.nan
