"""A result in the terminal, and what to try next."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rich.text import Text

from sqlmine.display.findings import dependency_blocks, selection_blocks
from sqlmine.display.rules import rule_blocks, tree_blocks
from sqlmine.display.scores import validation_blocks
from sqlmine.display.terminal import Block, count, counted, grid, heading, percent, text
from sqlmine.engines import dialect_named
from sqlmine.profile.roles import ColumnRole, Role
from sqlmine.results.columns import number_text
from sqlmine.results.models import DependencyModel, Model, ProfileModel, TermsModel
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.selection import Selection
from sqlmine.source.derived import Computed

LINES_SHOWN = 8
BAR_WIDTH = 20


def report(model: Model) -> Iterator[Block]:
    yield from _title(model)
    yield from _joins(model)
    if isinstance(model, ProfileModel):
        yield from _columns(model)
        yield from _dependencies(model, None)
    elif isinstance(model, DependencyModel):
        yield from _dropped(model)
        yield from dependency_blocks(model)
    elif not isinstance(model, TermsModel):
        yield from _dropped(model)
        yield from _dependencies(model, LINES_SHOWN)
    yield from _scales(model)
    if isinstance(model, Tree):
        yield heading(f"Tree ({model.algorithm}, {counted(len(model.rules), 'leaf', 'leaves')})")
        yield from tree_blocks(model, model.tree)
    elif isinstance(model, Predictor):
        yield heading(f"Rules ({model.algorithm}, {len(model.rules):,}; the first that matches decides)")
        yield from rule_blocks(model)
    yield from _importance(model)
    if isinstance(model, Selection):
        yield from selection_blocks(model)
    if isinstance(model, Predictor) or model.validation:
        yield from validation_blocks(model)
    yield from _audit(model)
    if model.notes:
        yield heading("Notes")
        yield grid(["", ""], [("•", note) for note in model.notes])


def _title(model: Model) -> Iterator[Block]:
    subject = f"{model.target} in {model.source}" if model.target else model.source
    yield text(f"{model.name}: " if model.name else "", "bold cyan") + text(
        f"{model.kind} of {subject}", "bold"
    )
    skipped = f"; {count(model.skipped_rows)} without a target were skipped" if model.skipped_rows else ""
    used = sum(column.used for column in model.columns)
    yield text(
        f"{counted(model.row_count, 'row')}{skipped}. {used} of {counted(len(model.columns), 'column')} kept."
    )


def _joins(model: Model) -> Iterator[Block]:
    if model.joins:
        yield heading("Joined")
        rows = (
            (
                join.name,
                f"{', '.join(join.reads)} → {join.parent_name}.{','.join(join.parent_columns)}",
                join.known,
                # A few rows without a parent must not round to all of them matched.
                percent(1 if join.matched == 1 else min(join.matched, 0.999)),
            )
            for join in model.joins
        )
        yield grid(["as", "key", "known", "matched"], rows, numbers=[3])


def _columns(model: Model) -> Iterator[Block]:
    def cells(one: ColumnRole) -> list[Text]:
        auc, kept = "" if one.auc_alone is None else f"{one.auc_alone:.2f}", "yes" if one.used else "no"
        counts = count(one.distinct), count(one.missing or None)
        row = one.name, one.type, *counts, one.role, kept, auc, one.reason
        return [text(cell, "" if one.used else "dim") for cell in row]

    header = ["column", "type", "values", "missing", "role", "kept", "AUC alone" * bool(model.target), "why"]
    yield ""
    yield grid(header, map(cells, model.columns), numbers=(2, 3, 6))


def _dropped(model: Model) -> Iterator[Block]:
    by_reason: dict[tuple[Role, str], list[str]] = {}
    for column in model.columns:
        if not column.used and column.name != model.target:
            by_reason.setdefault((column.role, column.reason), []).append(column.name)
    if by_reason:
        yield heading("Dropped")
        yield grid(
            ["", ""], [(", ".join(names), text(reason, "dim")) for (_, reason), names in by_reason.items()]
        )


def _dependencies(model: Model, most: int | None) -> Iterator[Block]:
    by_left: dict[tuple[str, ...], list[str]] = {}
    for dependency in model.dependencies:
        by_left.setdefault(dependency.lhs, []).append(dependency.rhs)
    if by_left:
        yield heading("Exact dependencies")
        lines = [(", ".join(left), "→", ", ".join(rights)) for left, rights in by_left.items()]
        yield grid(["", "", ""], lines[:most])
        if lines[most:] and most:
            yield text(f"  and {len(lines) - most} more; `sqlmine profile` lists them all", "dim")


def _scales(model: Model) -> Iterator[Block]:
    tested = model.tested_columns if isinstance(model, Predictor) else {}
    for column, scale in model.scales.items():
        seen = [placed for placed in scale.terms if placed.term.rows]
        if isinstance(model, TermsModel):
            yield heading(f"Terms of {column}" + ("" if scale.has_numbers else ", on a scale from 0 to 1"))
            rows = (
                (one.term.text, count(one.term.rows), *map(number_text, (one.point, one.low, one.high)))
                for one in seen
            )
            yield grid(["term", "rows", "point", "from", "to"], rows, numbers=range(1, 5))
            yield text(
                f"  Rules also know {len(scale.terms) - len(seen)} related words; --csv lists them.", "dim"
            )
        elif scale.has_numbers and column in tested and (words := [one for one in seen if one.term.is_word]):
            yield heading(f"Words in {column}")
            yield grid([""], [[", ".join(f"{one.term.text} ≈ {number_text(one.point)}" for one in words)]])


def _audit(model: Model) -> Iterator[Block]:
    if suspects := [column for column in model.columns if column.warning]:
        yield heading("Possible leaks")
        yield grid(
            ["", ""], [(one.name, f"{one.warning}{'' if one.used else ' (left out)'}") for one in suspects]
        )
        if any(one.used for one in suspects):
            yield text("  If a column is only known once the target is, leave it out with --exclude.", "dim")


def _importance(model: Model) -> Iterator[Block]:
    ranked = sorted(((one.importance, one.name) for one in model.columns if one.importance), reverse=True)
    if ranked:
        yield heading("Importance")
        rows = [
            (name, percent(share), text("█" * round(BAR_WIDTH * share), "cyan")) for share, name in ranked
        ]
        yield grid(["", "", ""], rows[:LINES_SHOWN], numbers=[1])


def advice(model: Model, command: Callable[..., str]) -> Iterator[Block]:
    """`command` spells a verb and its arguments as a command line on the user's database."""
    has_next = isinstance(model, Predictor) or (isinstance(model, Selection) and model.selected)
    if model.name is None or not has_next:
        return
    name = dialect_named(model.dialect).string(model.name)
    table = "TABLE" if model.source == "query" else model.source
    yield heading("Try next")
    if "needs_cutoff" in model.settings:
        verb, options = "select" if isinstance(model, Selection) else model.kind, _typed(model.settings)
        yield text(f"  {command(verb, table, '--target', str(model.target), *options, '--as-of', 'DATE')}")
    if isinstance(model, Selection):
        yield text(f"  {command('tree', table, '--target', str(model.target), '--using', model.name)}")
        return
    is_expression = all(isinstance(one, Computed) for one in model.recipe.additions)
    yield text(f"  {command('predict', model.name, table)}")
    yield text(f"  {command('show', model.name, '--format', 'sql' if is_expression else 'query')}")
    yield text("  SELECT condition_text, prediction, support, confidence FROM sqlmine_rules")
    yield text(f"    WHERE model = {name} ORDER BY lift DESC;")


def _typed(settings: Mapping[str, Any]) -> Iterator[str]:
    """Stored options as the command line takes them."""
    for name, value in settings.items():
        if name not in ("needs_cutoff", "sample_rows", "searched_rows"):
            for one in value if isinstance(value, list) else [value]:
                yield f"--{name.replace('_', '-')}"
                yield from () if one is True else [str(one)]
