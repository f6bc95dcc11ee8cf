"""Columns that no table holds: parts of dates, days between them, child totals, and the user's own."""

from sqlmine.source.derived.children import ChildTotals, child_totals
from sqlmine.source.derived.computed import Computed, Formula, date_columns, stated_column
from sqlmine.source.derived.cutoff import Cutoff

__all__ = ["ChildTotals", "Computed", "Cutoff", "Formula", "child_totals", "date_columns", "stated_column"]
