"""A profile: each column's role, and why it is kept or left out."""

from collections.abc import Iterable, Iterator

from sqlmine.columns.roles import ColumnRole
from sqlmine.display.columns import candidates, exact_sections, kept_count, warning_parts
from sqlmine.display.document import (
    NO_FIGURE,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    aside,
    count,
    counted,
    listed,
)
from sqlmine.display.view import View
from sqlmine.model.models import Model, ProfileModel

NAMES_LISTED = 12


class ProfileView(View[ProfileModel]):
    """Shows which columns are worth learning from."""

    title = "Profile"

    def answer(self) -> Section:
        return _answer(self.model)

    def findings(self) -> Iterator[Section]:
        yield _role_section(self.model)

    def dependency_sections(self) -> Iterator[Section]:
        return exact_sections(self.model, full=True)

    def dropped_sections(self) -> Iterable[Section]:
        return ()


def _answer(model: Model) -> Section:
    """The first section on a profile: which columns are kept, and which left out."""
    kept = [column.name for column in candidates(model) if column.used]
    left_out = [column.name for column in candidates(model) if not column.used]
    parts = [Paragraph(f"{counted(model.row_count, 'row')}. {kept_count(model)}")]
    if kept:
        parts.append(Paragraph(f"Kept: {listed(kept, NAMES_LISTED)}."))
    if left_out:
        parts.append(Paragraph(f"Left out: {listed(left_out, NAMES_LISTED)}."))
    parts += warning_parts(model)
    purpose = f" to predict {model.target}" if model.target else ""
    return Section("answer", f"Which columns of {model.source} are worth learning from{purpose}?", parts)


def _role_section(model: Model) -> Section:
    """A table of every column, with its counts, its role and the reason for that."""

    def row(column: ColumnRole) -> ListingRow:
        cells = [column.name, column.type, count(column.distinct), count(column.missing)]
        if model.target:
            cells.append(NO_FIGURE if column.auc_alone is None else f"{column.auc_alone:.2f}")
        role = column.role.value
        if not column.used and column.name != model.target:
            role += ", left out"
        cells.append(f"{role}: {column.reason}" if column.reason else role)
        return ListingRow(cells, is_muted=not column.used)

    header = ["Column", "Type", "Values", "Missing"]
    meaning = f"A {NO_FIGURE} was not measured, since no decision needed it."
    if model.target:
        header.append("AUC alone")
        meaning = f"AUC alone says how well a column ranks the rows by itself: 0.5 is chance. {meaning}"
    header.append("Role, and why")
    listing = Listing(header, list(map(row, model.columns)), range(2, len(header) - 1))
    return Section("columns", "Columns", [listing, aside(meaning)])
