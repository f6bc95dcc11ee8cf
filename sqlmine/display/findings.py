"""Dependencies, their violations, and selections in the terminal."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sqlmine.dependencies.violations import Violations
from sqlmine.display.terminal import Block, count, counted, grid, heading, percent, text
from sqlmine.options import FUZZY_METHODS
from sqlmine.profile.roles import Dependency
from sqlmine.results.models import DependencyModel, Model
from sqlmine.results.selection import Changes, Selection

DEPENDENCIES_SHOWN = 50
ACCIDENTS_SHOWN = 5
VIOLATIONS_SHOWN = 30
OTHER_COLUMNS_SHOWN = 2

MEASURES = {"g3": "g3", "rough": "ξ", "fuzzy-dependency": "γ", "fuzzy-distance": "D"}


def dependency_blocks(model: DependencyModel) -> Iterator[Block]:
    if model.keys:
        yield heading("Keys (each determines every column)")
        yield grid([""], [[", ".join(key)] for key in model.keys[:DEPENDENCIES_SHOWN]])
    meaningful = [one for one in model.dependencies if not one.is_accident]
    accidents = [one for one in model.dependencies if one.is_accident]
    yield heading(
        f"Dependencies ({len(meaningful):,})" if meaningful else "No meaningful dependency was found."
    )
    yield from _dependency_table(meaningful, DEPENDENCIES_SHOWN)
    if accidents:
        yield heading(f"Accidents ({len(accidents):,}): about what so few rows per value give by chance")
        yield from _dependency_table(accidents, ACCIDENTS_SHOWN)


def _dependency_table(dependencies: Sequence[Dependency], most: int) -> Iterator[Block]:
    rows = [
        (", ".join(one.lhs), "→", one.rhs, f"{one.g3:.4f}" if one.g3 else "exact", f"{one.mu_plus:.3f}")
        for one in dependencies
    ]
    if rows:
        yield grid(["", "", "", "g3", "μ⁺"], rows[:most], numbers=(3, 4))
    if rows[most:]:
        yield text(f"  and {len(rows) - most:,} more; --csv lists them all", "dim")


def violation_blocks(found: Violations) -> Iterator[Block]:
    rows = found.rows()
    first = list(islice(rows, VIOLATIONS_SHOWN))
    total = len(first) + sum(1 for _ in rows)
    yield text(f"{', '.join(found.lhs)} → {found.rhs} is broken by {counted(total, 'row')}.", "bold")
    others = [name for name in found.source.names if name not in (*found.lhs, found.rhs)]
    names = [*others[:OTHER_COLUMNS_SHOWN], *found.lhs, found.rhs, *found.names[-2:]]
    if first:
        places = [found.names.index(name) for name in names]
        yield ""
        yield grid(names, [["NULL" if row[at] is None else str(row[at]) for at in places] for row in first])
    if total > len(first):
        yield text(f"  and {total - len(first):,} more; --csv lists them all, with every column", "dim")
    yield heading("The query")
    yield from map(text, f"{found.sql};".split("\n"))


def measure_name(model: Model) -> str:
    """What a selection's scores are."""
    is_corrected = model.algorithm in FUZZY_METHODS and not model.settings.get("published")
    return "corrected " * is_corrected + MEASURES[model.algorithm]


def selection_blocks(model: Selection) -> Iterator[Block]:
    yield heading(f"Selected by {model.algorithm}: {', '.join(model.selected) or 'no column'}")
    tried = any(step.accuracy is not None for step in model.steps)
    rows = []
    for size, step in enumerate(model.steps, 1):
        cells = size, step.column, f"{step.score:.6f}", percent(step.accuracy), "core" if step.is_core else ""
        rows.append([text(cell, "" if step.selected else "dim") for cell in cells])
    if model.steps:
        header = ["size", "column", measure_name(model), "accuracy" if tried else "", ""]
        yield grid(header, rows, numbers=(0, 2, 3))
    if tried:
        best = max(step.accuracy or 0 for step in model.steps)
        yield text(f"  The best, {percent(best)}, is optimistic: the choice has seen those tests.", "dim")
    if model.gamma is not None:
        yield heading(
            f"These columns settle the class of {percent(model.gamma)} of the rows (γ = {model.gamma:.4f})"
        )
        approximations = ((one.label, count(one.lower), count(one.upper)) for one in model.approximations)
        yield grid(["class", "certainly (lower)", "possibly (upper)"], approximations, numbers=(1, 2))


def change_blocks(changes: Changes) -> Iterator[Block]:
    rows = f"{count(changes.added)} added, {count(changes.removed)} removed, {count(changes.changed)} changed"
    moved = {"gained": changes.gained, "lost": changes.lost}
    columns = [f"{verb} {', '.join(names)}" for verb, names in moved.items() if names]
    yield text(f"Rows: {rows}. The selection {' and '.join(columns) or 'stays as it was'}.", "bold")
    yield ""
