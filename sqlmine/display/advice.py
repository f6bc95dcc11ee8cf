"""What to try next, as commands on the user's own database."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sqlmine.base.options import EXTENDING, OF_TREES, flag
from sqlmine.display.document import Code, Section
from sqlmine.engines import dialect_named
from sqlmine.model.diffs import Diff
from sqlmine.model.models import DependencyModel, Model
from sqlmine.model.predictors import Predictor, Tree
from sqlmine.model.selection import Selection
from sqlmine.source.derived import Computed

FOUND_SETTINGS = (
    "needs_cutoff",
    "never_negative",
    "points_for",
    "sample_rows",
    "searched_rows",
    "threshold",
    "vocabulary_text",
    "weight_unit",
)
"""The settings that are stored with the options, but are not options."""
CommandWriter = Callable[..., str]
"""Spells a verb and its arguments as a command line."""


def advice(model: Model, command: CommandWriter, *, stored_in_source: bool) -> Iterator[Section]:
    """The section of commands to try next, if there are any."""
    if lines := list(_commands(model, command, stored_in_source=stored_in_source)):
        yield Section("advice", "Try next", list(map(Code, lines)))


def _commands(model: Model, command: CommandWriter, *, stored_in_source: bool) -> Iterator[str]:
    table = "TABLE" if model.source == "query" else model.source
    target = ("--target", str(model.target))
    if isinstance(model, DependencyModel):
        yield from _violation_commands(model, command, table)
    if isinstance(model, Diff) and model.name:
        yield command("show", model.name, "--format", "html") + " > report.html"
    if model.name is None or not isinstance(model, Predictor | Selection):
        return
    if "needs_cutoff" in model.settings:
        verb = "select" if isinstance(model, Selection) else model.kind
        yield command(verb, table, *target, *_typed(model.settings), "--as-of", "DATE")
    if isinstance(model, Selection):
        if model.selected:
            yield command("tree", table, *target, "--using", model.name)
        return
    is_expression = all(isinstance(addition, Computed) for addition in model.recipe.additions)
    yield command("show", model.name, "--format", "html") + " > report.html"
    yield command("show", model.name, "--format", "sql" if is_expression else "query")
    yield command("predict", model.name, table)
    if isinstance(model, Tree):
        shared = {name: value for name, value in model.settings.items() if name not in OF_TREES}
        if len(model.classes) > 2:
            shared["positive"] = model.classes[model.scored_class]
        yield command("scorecard", table, *target, *_typed(shared))
    if stored_in_source:
        name = dialect_named(model.dialect).string(model.name)
        yield f"SELECT * FROM {model.main_table.name} WHERE model = {name};"


def _violation_commands(model: DependencyModel, command: CommandWriter, table: str) -> Iterator[str]:
    """The command that lists the rows which break the first near dependency, if that is of a column."""
    reading = {name: model.settings[name] for name in EXTENDING if name in model.settings}
    names = [column.name for column in model.columns]
    for dependency in model.near_dependencies[:1]:
        if dependency.rhs in names:
            arrow = f"{','.join(dependency.lhs)}->{dependency.rhs}"
            yield command("fds", table, *_typed(reading), "--violations", arrow)


def _typed(settings: Mapping[str, Any]) -> Iterator[str]:
    """Stored options as the command line takes them."""
    for name, value in settings.items():
        if name not in FOUND_SETTINGS:
            arguments = value if isinstance(value, list) else [value]
            for argument in arguments:
                yield flag(name)
                if argument is not True:
                    yield str(argument)
