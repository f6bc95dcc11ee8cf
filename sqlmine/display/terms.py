"""The numbers that a column's words and ranges stand for."""

from collections.abc import Iterable, Iterator

from sqlmine.base.messages import flag
from sqlmine.base.text import number_text
from sqlmine.columns.scales import PlacedTerm
from sqlmine.display.document import Listing, ListingRow, Paragraph, Section, SectionPart, aside, count
from sqlmine.display.view import View
from sqlmine.model.models import Model, TermsModel


class TermsView(View[TermsModel]):
    """Shows where a column's words lie among its numbers."""

    title = "Word scale"

    def answer(self) -> Section:
        return _answer(self.model)

    def dropped_sections(self) -> Iterable[Section]:
        return ()


def _answer(model: Model) -> Section:
    """The first section on a column's terms: the number and the span of each that occurs."""
    parts: list[SectionPart] = []
    for scale in model.scales.values():
        seen = [placed for placed in scale.terms if placed.term.rows]
        if not scale.has_numbers:
            parts.append(Paragraph("It has no numbers, so its words are on a scale from 0 to 1."))
        parts += [
            Listing(["Term", "Rows", "Counts as", "From", "To"], list(map(_term_row, seen)), range(1, 5)),
            aside(f"Rules also know {len(scale.terms) - len(seen)} related words; {flag('csv')} lists them."),
        ]
    fitted = f", fitted to {model.target}" if model.target else ""
    return Section(
        "answer",
        f"What do the terms of {', '.join(model.scales)} in {model.source} stand for{fitted}?",
        parts,
    )


def _term_row(placed: PlacedTerm) -> ListingRow:
    return ListingRow(
        [
            placed.term.text,
            count(placed.term.rows),
            *map(number_text, (placed.point, placed.low, placed.high)),
        ]
    )


def word_sections(model: Model) -> Iterator[Section]:
    """The section on what the words stand for, in tested columns that mix words with numbers."""
    rows = []
    for column, scale in model.scales.items():
        if not (scale.has_numbers and column in model.columns_relied_on):
            continue
        words = [placed for placed in scale.terms if placed.term.rows and placed.term.is_word]
        if words:
            meanings = (f"{placed.term.text} ≈ {number_text(placed.point)}" for placed in words)
            rows.append(ListingRow([column, ", ".join(meanings)]))
    if rows:
        yield Section("words", "What the words stand for", [Listing(["", ""], rows)])
