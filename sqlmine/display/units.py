"""Figures in the units that a file wrote beside its numbers."""

import re

from sqlmine.base.errors import match_name
from sqlmine.display.document import NumberFormat, percent
from sqlmine.model.models import Model
from sqlmine.model.segments import Segmented


def target_unit(model: Model) -> str | None:
    """The unit of the target, or of the one column that a metric sums or averages."""
    target = str(model.target)
    column = re.fullmatch(r"\s*(?:sum|avg)\(\W*([\w ]+?)\W*\)\s*", target, re.IGNORECASE)
    return model.units.get(match_name(column[1], model.units) or "" if column else target)


def summed_text(model: Segmented, summed: float, whole: float | None) -> str:
    """A total of the summed column, with its share of the `whole` total where that means anything."""
    text = NumberFormat.like([0, whole], model.units.get(model.settings["sum"]))(summed)
    share = model.summed_share(summed)
    return text if share is None else f"{text} ({percent(share, 0)})"
