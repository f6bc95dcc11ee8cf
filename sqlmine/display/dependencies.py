"""Dependencies, and the rows that break them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlmine.base.messages import flag
from sqlmine.base.options import EXTENDING
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import Dependency
from sqlmine.display.columns import DEPENDENCIES_SHOWN, arrow
from sqlmine.display.document import (
    Code,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    SectionPart,
    aside,
    count,
    counted,
    folded,
    listed,
    percent,
)
from sqlmine.display.suggestions import Suggestion, source_argument
from sqlmine.display.view import View
from sqlmine.engines import Reader, dialect_named
from sqlmine.model.models import DependencyModel, Model
from sqlmine.reducts.dependencies.violations import Group, Violations, violations_sql
from sqlmine.source.tables import Source
from sqlmine.wording.conditions import quoted

GROUPS_SHOWN = 20
VARIANTS_SHOWN = 4
ViolationExamples = Mapping[Dependency, str]
"""An example of each broken dependency. They quote the user's rows, so are never stored or put on a page."""


@dataclass(frozen=True)
class DependencyView(View[DependencyModel]):
    """Shows which columns determine others, and the keys."""

    examples: ViolationExamples = field(default_factory=dict)

    title = "Dependencies"

    def answer(self) -> Section:
        return _answer(self.model, self.examples, full=self.full)

    def dependency_sections(self) -> Iterator[Section]:
        yield from super().dependency_sections()
        yield from _where_known_sections(self.model, full=self.full)
        yield from _key_sections(self.model, full=self.full)
        yield from _accident_sections(self.model)

    def json_fields(self) -> Mapping[str, Any]:
        return {"keys": [list(key) for key in self.model.keys]}

    def suggestions(self) -> Iterator[Suggestion]:
        """To list the rows that break the first near dependency, if that is of a column."""
        model = self.model
        reading = {name: model.settings[name] for name in EXTENDING if name in model.settings}
        names = [column.name for column in model.columns]
        first = next(iter(model.near_dependencies), None)
        if first and first.rhs in names:
            broken = f"{','.join(first.lhs)}->{first.rhs}"
            yield Suggestion("fds", [source_argument(model)], reading | {"violations": broken})


def _answer(model: DependencyModel, examples: ViolationExamples, *, full: bool) -> Section:
    """The first section on dependencies: how many hold, and those that a few rows break."""
    near = model.near_dependencies
    exact = model.exact_dependencies
    summary = (
        f"{counted(len(near), 'dependency is', 'dependencies are')} broken by a few rows, and"
        f" {counted(len(exact), 'holds', 'hold')} exactly."
    )
    if all(dependency.is_accident for dependency in model.dependencies):
        summary = "No meaningful dependency was found."
    parts: list[SectionPart] = [Paragraph(f"{counted(model.row_count, 'row')}. {summary}")]
    if near:
        meaning = "A → B means that rows with the same A have the same B. Those that do not may be mistakes."
        rows = [_near_row(model, dependency, examples.get(dependency)) for dependency in near]
        parts += folded(
            ["Nearly always", "Broken by", "Share"], rows, None if full else DEPENDENCIES_SHOWN, (1, 2)
        )
        parts.append(aside(meaning))
    return Section("answer", f"Which columns determine {model.target or 'others'} in {model.source}?", parts)


def _near_row(model: DependencyModel, dependency: Dependency, example: str | None) -> ListingRow:
    types = {column.name: column.type for column in model.columns}
    sql = None
    if dependency.rhs in types:
        sql = violations_sql(
            dialect_named(model.dialect), model.source_sql, types, dependency.lhs, dependency.rhs
        )
    return ListingRow(
        [
            arrow(dependency.lhs, dependency.rhs),
            counted(dependency.broken_rows, "row"),
            percent(dependency.broken_rows / model.row_count),
        ],
        note=example,
        sql=sql,
    )


def find_examples(engine: Reader, model: Model, *, full: bool) -> ViolationExamples:
    """Find an example for each dependency that is shown as broken. Each takes one scan."""
    source = Source(engine, model.source, model.source_sql, engine.describe(model.source_sql))
    examples = {}
    for dependency in model.near_dependencies[: None if full else DEPENDENCIES_SHOWN]:
        if dependency.rhs in source.names:
            violations = Violations(source, dependency.lhs, dependency.rhs)
            if group := violations.example():
                examples[dependency] = (
                    f"{_left(violations, group)} has {', but also '.join(_variants(violations, group))}"
                )
    return examples


def _where_known_sections(model: DependencyModel, *, full: bool) -> Iterator[Section]:
    """The section on the dependencies that only rows with a NULL on the left break, if there are any."""
    rows = [
        ListingRow([arrow(dependency.lhs, dependency.rhs)])
        for dependency in model.dependencies
        if dependency.g3 and not (dependency.broken_rows or dependency.is_accident)
    ]
    if rows:
        listing = folded([""], rows, None if full else DEPENDENCIES_SHOWN)
        yield Section("where-known", "Exact wherever the left side has a value", listing)


def _key_sections(model: DependencyModel, *, full: bool) -> Iterator[Section]:
    """The section on the keys, if there are any."""
    rows = [ListingRow([", ".join(key)]) for key in model.keys]
    if rows:
        yield Section(
            "keys",
            "Keys: each tells every row apart",
            folded([""], rows, None if full else DEPENDENCIES_SHOWN),
        )


def _accident_sections(model: DependencyModel) -> Iterator[Section]:
    """A note on how many dependencies could be chance, if any could."""
    if accidents := sum(dependency.is_accident for dependency in model.dependencies):
        text = (
            f"Another {accidents:,} could be chance, or fail too often among the few rows that can test them."
        )
        yield Section("accidents", "", [aside(f"{text} {flag('json')} lists them as accidents.")])


def violation_sections(violations: Violations, *, full: bool) -> Iterator[Section]:
    """The groups of rows that break a dependency, and the query that finds them."""
    rows: list[ListingRow] = []
    groups = broken = ties = 0
    for group in violations.groups():
        groups += 1
        broken += group.broken_rows
        if group.is_tied:
            ties += 1
        if full or len(rows) < GROUPS_SHOWN:
            variants = _variants(violations, group)
            usual = "none: a tie" if group.is_tied else variants.pop(0)
            others = listed(variants, len(variants) if full else VARIANTS_SHOWN)
            rows.append(ListingRow([_left(violations, group), usual, others]))
    parts: list[SectionPart] = [Paragraph(f"{counted(broken, 'row')}, in {counted(groups, 'group')}.")]
    if ties:
        parts.append(Paragraph(f"In {count(ties)} of the groups the commonest values tie, so none is usual."))
    if unjudged := violations.unjudged_rows():
        parts.append(
            Paragraph(f"Not counted: {counted(unjudged, 'row')} without {' or '.join(violations.lhs)}.")
        )
    if rows:
        parts.append(Listing(["Group", f"Usual {violations.rhs}", "Other values"], rows))
        hidden = groups - len(rows)
        more = f"And {hidden:,} more groups: {flag('full')} shows all. " if hidden > 0 else ""
        parts.append(
            aside(f"{more}{flag('csv')} gives the rows, and {flag('mend')} the SQL that would correct them.")
        )
    yield Section(
        "answer",
        f"Which rows break {arrow(violations.lhs, violations.rhs)} in {violations.source.name}?",
        parts,
    )
    yield Section("query", "The query", [Code(f"{violations.sql};")])


def _left(violations: Violations, group: Group) -> str:
    values = zip(violations.lhs, group.left, strict=True)
    return " and ".join(f"{name} = {_shown(value, violations.types[name])}" for name, value in values)


def _variants(violations: Violations, group: Group) -> list[str]:
    value_type = violations.types[violations.rhs]
    return [f"{_shown(value, value_type)} ({counted(rows, 'row')})" for value, rows in group.variants.items()]


def _shown(value: str | None, value_type: ValueType) -> str:
    """A value with its invisible characters written out, since only they may tell two variants apart."""
    if value is None:
        return "NULL"
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1]
        for character in quoted(value, value_type)
    )
