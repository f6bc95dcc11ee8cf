"""The units that a scorecard's slope counts in a column: its number, its days, or the steps of its words."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect
from sqlmine.engines.zones import DAY_SECONDS

DAY_ZERO = date(1970, 1, 1)


def day_at(days: float) -> date:
    """The date that a number of days stands for, as far as the calendar reaches."""
    return DAY_ZERO + timedelta(min(max(days, (date.min - DAY_ZERO).days), (date.max - DAY_ZERO).days))


def held_points(scale: Scale) -> list[float]:
    """The different points of the terms that training held, ascending."""
    return sorted({placed.point for placed in scale.terms if placed.term.rows})


def in_units(scale: Scale) -> Scale:
    """The scale with each term at the units that it counts for.

    Words without numbers count 0, 1, 2, ... in their order. One that training lacked lies between two others.
    """
    if scale.has_numbers:
        return scale
    held = held_points(scale)
    terms = (
        replace(placed, point=round(float(np.interp(placed.point, held, range(len(held)))), 2))
        for placed in scale.terms
    )
    return replace(scale, terms=tuple(terms))


def units_sql(dialect: Dialect, column: str, value_type: ValueType, scale: Scale | None) -> str:
    """SQL for a column's units, which are NULL where it has none."""
    if value_type.is_moment:
        return f"({dialect.position(column, value_type)} / {dialect.double(DAY_SECONDS)})"
    if not value_type.is_number:
        return in_units(scale).point_sql(dialect, column) if scale else dialect.number_in(column)
    if scale and not scale.has_numbers:
        return dialect.cast("NULL", ValueType.DOUBLE)
    return dialect.position(dialect.value(column, value_type), value_type)
