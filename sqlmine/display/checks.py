"""A check: one ranked list of what is wrong with a table."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.checks.suspicions import shown
from sqlmine.display.document import (
    Listing,
    ListingRow,
    Paragraph,
    Section,
    SectionPart,
    Tone,
    aside,
    count,
    counted,
    folded,
    percent,
)
from sqlmine.display.suggestions import Suggestion, page_suggestion, source_argument
from sqlmine.display.view import View
from sqlmine.engines import dialect_named
from sqlmine.model.checks import Check, Finding

FINDINGS_SHOWN = 20
CORRECTIONS_ON_A_PAGE = 500
CHECKED = "repeats, keys, dependencies, spellings, blanks, formats, amounts and orders"


class CheckView(View[Check]):
    """Shows the findings, the gravest first."""

    title = "Check"

    def answer(self) -> Section:
        model = self.model
        checked = sum(column.used for column in model.columns)
        size = f"{counted(model.row_count, 'row')} and {counted(checked, 'column')}"
        parts: list[SectionPart] = [
            Paragraph(f"Nothing found in {size}.", Tone.GOOD),
            aside(f"Checked: {CHECKED}."),
        ]
        if model.findings:
            rows = [self._row(finding) for finding in model.findings]
            parts = [
                Paragraph(f"{counted(len(rows), 'finding')} in {size}, the gravest first."),
                *folded(["Finding", "Share"], rows, None if self.full else FINDINGS_SHOWN, (1,)),
                aside(f"These rows are unusual, and some may be right. {flag('json')} gives their SQL."),
            ]
        return Section("answer", f"What is wrong with {model.source}?", parts)

    def _row(self, finding: Finding) -> ListingRow:
        cells = [finding.text, percent(finding.rows / self.model.row_count)]
        return ListingRow(cells, note=finding.example, sql=self._query(finding.condition_sql))

    def _query(self, condition: str, items: str = "*") -> str:
        model = self.model
        path = model.source_table
        relation = dialect_named(model.dialect).quote(*path) if path else f"({model.source_query})"
        return f"SELECT {items} FROM {relation} AS source WHERE {condition}"

    def findings(self) -> Iterator[Section]:
        if self.full:
            yield from self._correction_sections(None)

    def page_findings(self) -> Iterator[Section]:
        if self.model.findings:
            rows = [ListingRow([finding.text, finding.example]) for finding in self.model.findings]
            yield Section("examples", "Examples", [Listing(["Finding", "Example"], rows)])
        yield from self._correction_sections(CORRECTIONS_ON_A_PAGE)

    def _correction_sections(self, most: int | None) -> Iterator[Section]:
        types = {column.name: column.type for column in self.model.columns}
        rows = [
            ListingRow(
                [
                    correction.column,
                    *(
                        shown(value, types[correction.column])
                        for value in (correction.value, correction.likely)
                    ),
                    count(correction.rows),
                    correction.reason,
                ]
            )
            for correction in self.model.corrections
        ]
        if rows:
            header = ["Column", "Value", "Likely", "Rows", "Why"]
            yield Section("corrections", "Likely values", folded(header, rows, most, (3,)))

    def dependency_sections(self) -> Iterable[Section]:
        return ()

    def dropped_sections(self) -> Iterator[Section]:
        rows = [ListingRow([column.name, column.reason]) for column in self.model.columns if not column.used]
        if rows:
            yield Section("dropped", "Not checked", [Listing(["", ""], rows)])

    def dbt_test(self) -> str:
        """A singular test: a query for each suspect row with its finding, and so for none if all is well."""
        model = self.model
        if self.dialect not in (None, model.dialect):
            raise SqlmineError(
                Message(
                    "The findings are in the SQL of {engine}. Leave out {option.dialect}.",
                    engine=model.dialect,
                )
            )
        if not model.findings:
            raise SqlmineError(f"The check of {model.source} found nothing, so there is nothing to test for.")
        dialect = dialect_named(model.dialect)
        # With a first query of no rows, the line of any finding can be deleted.
        queries = [self._query("1 = 0", "'' AS sqlmine_finding, source.*")]
        for finding in model.findings:
            label = dialect.string(f"{finding.kind}: {finding.column}" if finding.column else finding.kind)
            queries.append(self._query(finding.condition_sql, f"{label}, source.*"))
        # dbt reads the file as a Jinja template, and users' text must stay text.
        return re.sub(r"\{(?=[{%#])", "{{ '{' }}", dialect.statement("\nUNION ALL ".join(queries)))

    def json_fields(self) -> Mapping[str, Any]:
        model = self.model
        return {
            "findings": list(map(asdict, model.findings)),
            "corrections": list(map(asdict, model.corrections)),
        }

    def suggestions(self) -> Iterator[Suggestion]:
        """To see the likely values, to mend the sure ones, and to share a stored result."""
        model = self.model
        options = {name: value for name, value in model.settings.items() if name != "searched_rows"}
        if model.corrections and not self.full:
            yield Suggestion("check", [source_argument(model)], options | {"full": True})
        if model.updates:
            yield Suggestion("check", [source_argument(model)], options | {"mend": True}, "mend.sql")
        if model.name and model.findings:
            yield page_suggestion(model.name)


def mending_notice(model: Check) -> str:
    """What is said beside the statements that would mend a table."""
    notice = f"Nothing was changed: {counted(len(model.updates), 'UPDATE')} to review and run."
    if others := len(model.corrections) - len(model.updates):
        notice += (
            f" {flag('full')} lists {counted(others, 'other likely value')}. An UPDATE needs near certainty,"
            " and a table that was searched whole."
        )
    return notice
