"""What a line takes for a value that training did not have: the average of the training rows."""

from collections.abc import Collection

from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.additive import AdditiveTerm, term_totals
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import Encoding, NominalEncoding
from sqlmine.model.lines import Average
from sqlmine.search.scorecard.proposals import FEWEST_ROWS, MOST_LISTED

DIGITS = 4
FEW_CATEGORIES = 2 * MOST_LISTED
"""With more categories, a test names a minority, and a new one is just another that it does not name."""


def columns_with_nulls(roles: ColumnRoles) -> set[str]:
    """The columns that have enough missing values to have shown what these mean."""
    fewest = 1 if roles.profile.weighting else FEWEST_ROWS
    return {
        name for name, column in roles.columns.items() if (column.missing or 0) >= fewest or column.off_scale
    }


def averages_of(term: AdditiveTerm, dataset: Dataset, with_nulls: Collection[str]) -> dict[str, Average]:
    """What a term takes on average for each of its columns that lacks NULLs, or has few categories."""
    names = dataset.names
    tested = {names[route.feature]: dataset.features[route.feature] for route, _ in term.tests}
    without_each = [
        AdditiveTerm(tuple((route, branch) for route, branch in term.tests if names[route.feature] != name))
        for name in tested
    ]
    total, passing, *passing_others = term_totals(dataset, [term, AdditiveTerm(term.tests), *without_each])
    averages = {}
    if term.slope:
        sloped = term.slope.encoding(dataset)
        if sloped.field.name not in with_nulls:
            sign = -1 if term.slope.anchor == term.slope.high else 1
            averages[sloped.field.name] = Average(_rounded(sign * total / passing * sloped.span))
    for (name, encoding), rows in zip(tested.items(), passing_others, strict=True):
        categories = _categories(encoding)
        if categories or name not in with_nulls:
            averages[name] = Average(_rounded(passing / rows), name in with_nulls, categories)
    return averages


def _categories(encoding: Encoding) -> tuple[str, ...] | None:
    """All the values of a nominal feature that has few, and otherwise None."""
    if (
        isinstance(encoding, NominalEncoding)
        and encoding.is_complete
        and len(encoding.values) <= FEW_CATEGORIES
    ):
        return tuple(encoding.values)
    return None


def _rounded(factor: float) -> float:
    return float(f"{factor:.{DIGITS}g}") + 0.0
