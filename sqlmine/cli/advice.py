"""What to try next, as commands on the user's own database."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sqlmine.base.messages import flag
from sqlmine.display.document import Code, Section
from sqlmine.display.suggestions import Suggestion
from sqlmine.display.view import View

CommandWriter = Callable[..., str]
"""Spells a verb and its arguments as a command line."""


def advice(view: View[Any], command: CommandWriter, *, stored_in_source: bool) -> Iterator[Section]:
    """The section of commands to try next, if there are any."""
    lines = [_spelled(suggestion, command) for suggestion in view.suggestions()]
    if stored_in_source and view.stored_query:
        lines.append(view.stored_query)
    if lines:
        yield Section("advice", "Try next", list(map(Code, lines)))


def _spelled(suggestion: Suggestion, command: CommandWriter) -> str:
    line = command(suggestion.verb, *suggestion.arguments, *_typed(suggestion.options))
    return f"{line} > {suggestion.output_file}" if suggestion.output_file else line


def _typed(options: Mapping[str, Any]) -> Iterator[str]:
    """Options as the command line takes them."""
    for name, value in options.items():
        for argument in value if isinstance(value, list) else [value]:
            yield flag(name)
            if argument is not True:
                yield str(argument)
