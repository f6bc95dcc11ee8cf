"""What to try next. The command line spells it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmine.model.models import Model

FOUND_SETTINGS = ("needs_cutoff", "sample_rows", "searched_rows", "vocabulary_text", "weight_unit")
"""The settings that are stored with the options, but are not options."""


@dataclass(frozen=True)
class Suggestion:
    """A verb to run on the same database."""

    verb: str
    arguments: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    output_file: str | None = None


def source_argument(model: Model) -> str:
    """What names a result's source to a verb. A query would be too long."""
    return "TABLE" if model.source == "query" else model.source


def given_options(model: Model) -> dict[str, Any]:
    """The target and the options with which a result was mined."""
    options = {name: value for name, value in model.settings.items() if name not in FOUND_SETTINGS}
    return {"target": model.target, **options}


def page_suggestion(name: str) -> Suggestion:
    """To write the stored result with this name as a page."""
    return Suggestion("show", [name], {"format": "html"}, "report.html")


def cutoff_suggestions(model: Model, verb: str) -> Iterator[Suggestion]:
    """To mine again up to a date, if some child rows could not be used without one."""
    if "needs_cutoff" in model.settings:
        yield Suggestion(verb, [source_argument(model)], given_options(model) | {"as_of": "DATE"})
