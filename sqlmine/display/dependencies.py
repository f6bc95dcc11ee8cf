"""Dependencies, and the rows that break them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sqlmine.dependencies.cover import cover
from sqlmine.dependencies.violations import Group, Violations, violations_sql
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
from sqlmine.engines import Engine, dialect_named
from sqlmine.profile.roles import Dependency
from sqlmine.results.models import DependencyModel, Model
from sqlmine.results.wording import quoted
from sqlmine.source.tables import Source
from sqlmine.values import ValueType

LINES_SHOWN = 10
GROUPS_SHOWN = 20
VARIANTS_SHOWN = 4
ViolationExamples = Mapping[Dependency, str]
"""They quote the user's rows, so they are never stored or put on a page."""


def dependency_answer(model: DependencyModel, examples: ViolationExamples, *, full: bool) -> Section:
    near, exact = model.near_dependencies, _exact(model)
    found = (
        f"{counted(len(near), 'dependency is', 'dependencies are')} broken by a few rows, and"
        f" {counted(len(exact), 'holds', 'hold')} exactly."
    )
    found = found if near or exact else "No meaningful dependency was found."
    parts: list[SectionPart] = [Paragraph(f"{counted(model.row_count, 'row')}. {found}")]
    if near:
        has_gaps = any(model.column(name).missing for one in near for name in one.lhs)
        rows = [_near_row(model, one, examples.get(one)) for one in near]
        parts += folded(
            ["Nearly always", "Broken by", "Share (g3)"], rows, None if full else LINES_SHOWN, (1, 2)
        )
        parts.append(
            aside(
                "A → B means that rows with the same A have the same B. Those that do not may be mistakes."
                + " Rows without an A count as one group." * has_gaps
            )
        )
    return Section("answer", f"Which columns determine {model.target or 'others'} in {model.source}?", parts)


def _exact(model: Model) -> list[Dependency]:
    return [one for one in model.dependencies if not (one.g3 or one.is_accident)]


def _arrow(lhs: Sequence[str], rhs: str) -> str:
    return f"{', '.join(lhs)} → {rhs}"


def _near_row(model: DependencyModel, one: Dependency, example: str | None) -> ListingRow:
    types, dialect = {column.name: column.type for column in model.columns}, dialect_named(model.dialect)
    sql = violations_sql(dialect, model.source_sql, types, one.lhs, one.rhs) if one.rhs in types else None
    return ListingRow(
        [_arrow(one.lhs, one.rhs), counted(model.broken_rows(one), "row"), percent(one.g3)],
        note=example,
        sql=sql,
    )


def find_examples(engine: Engine, model: Model, *, full: bool) -> ViolationExamples:
    """For the dependencies that are shown as broken. Each takes one scan."""
    source, examples = Source(engine, model.source, model.source_sql, engine.describe(model.source_sql)), {}
    for one in model.near_dependencies[: None if full else LINES_SHOWN]:
        if one.rhs in source.names:
            found = Violations(source, one.lhs, one.rhs)
            if group := found.example():
                examples[one] = f"{_left(found, group)} has {', but also '.join(_variants(found, group))}"
            else:
                examples[one] = f"only where {' or '.join(one.lhs)} is missing"
    return examples


def exact_sections(model: Model, *, full: bool) -> Iterator[Section]:
    exact = _exact(model)
    needed, by_left = cover(exact), defaultdict(list)
    for one in needed:
        by_left[one.lhs].append(one.rhs)
    if rows := [ListingRow([_arrow(left, ", ".join(rights))]) for left, rights in by_left.items()]:
        parts = folded([""], rows, None if full else LINES_SHOWN)
        if len(needed) < len(exact):
            parts.append(aside(f"They imply {len(exact) - len(needed):,} more, which --json lists."))
        yield Section("dependencies", "Exact dependencies", parts)


def key_sections(model: DependencyModel, *, full: bool) -> Iterator[Section]:
    if rows := [ListingRow([", ".join(key)]) for key in model.keys]:
        yield Section(
            "keys", "Keys: each tells every row apart", folded([""], rows, None if full else LINES_SHOWN)
        )


def accident_sections(model: DependencyModel) -> Iterator[Section]:
    if accidents := sum(one.is_accident for one in model.dependencies):
        said = f"Another {accidents:,} could be chance, with so few rows for each value."
        yield Section("accidents", "", [aside(f"{said} --json lists them as accidents.")])


def violation_sections(found: Violations, *, full: bool) -> Iterator[Section]:
    rows: list[ListingRow] = []
    groups = broken = ties = 0
    for group in found.groups():
        groups, broken, ties = groups + 1, broken + group.broken_rows, ties + group.is_tied
        if full or len(rows) < GROUPS_SHOWN:
            variants = _variants(found, group)
            usual = "none: a tie" if group.is_tied else variants.pop(0)
            rows.append(
                ListingRow(
                    [_left(found, group), usual, listed(variants, len(variants) if full else VARIANTS_SHOWN)]
                )
            )
    parts: list[SectionPart] = [Paragraph(f"{counted(broken, 'row')}, in {counted(groups, 'group')}.")]
    if ties:
        parts.append(Paragraph(f"In {count(ties)} of the groups the commonest values tie, so none is usual."))
    if unjudged := found.unjudged_rows():
        parts.append(Paragraph(f"Not counted: {counted(unjudged, 'row')} without {' or '.join(found.lhs)}."))
    if rows:
        parts.append(Listing(["Group", f"Usual {found.rhs}", "Other values"], rows))
        more = f"And {groups - len(rows):,} more groups: --full shows all. " * (groups > len(rows))
        parts.append(aside(f"{more}--csv gives the rows, and --mend the SQL that would correct them."))
    yield Section("answer", f"Which rows break {_arrow(found.lhs, found.rhs)} in {found.source.name}?", parts)
    yield Section("query", "The query", [Code(f"{found.sql};")])


def _left(found: Violations, group: Group) -> str:
    values = zip(found.lhs, group.left, strict=True)
    return " and ".join(f"{name} = {_shown(value, found.types[name])}" for name, value in values)


def _variants(found: Violations, group: Group) -> list[str]:
    kind = found.types[found.rhs]
    return [f"{_shown(value, kind)} ({counted(rows, 'row')})" for value, rows in group.variants.items()]


def _shown(value: str | None, kind: ValueType) -> str:
    """With invisible characters written out, since they may be all that tells two variants apart."""
    if value is None:
        return "NULL"
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in quoted(value, kind))
