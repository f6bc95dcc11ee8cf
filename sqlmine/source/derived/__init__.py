"""Columns that no table holds: parts of dates, days between them, children's measures, the user's own."""

from sqlmine.source.derived.aggregates import ChildAggregates
from sqlmine.source.derived.computed import Computed, date_columns, stated_column
from sqlmine.source.derived.cutoff import Cutoff, CutoffColumn
from sqlmine.source.derived.formulas import Formula

__all__ = [
    "ChildAggregates",
    "Computed",
    "Cutoff",
    "CutoffColumn",
    "Formula",
    "date_columns",
    "stated_column",
]
