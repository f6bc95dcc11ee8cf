"""The arguments that commands share, and the click options that follow from declared ones."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, get_args, get_origin

import click

from sqlmine.base.messages import flag
from sqlmine.base.options import Help, Option

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    """Combine decorators into one, as if they were written above a command in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def option(name: str, annotation: Any, help: Help) -> Decorator:
    """Make the click option for a keyword. Its type says whether it is a switch, a number or a list."""
    types = [get_origin(member) or member for member in get_args(annotation) or [annotation]]
    if annotation is bool:
        return click.option(flag(name), is_flag=True, help=help.text)
    # Of several types, the first is the one that can be typed.
    typed_as = click.Choice(help.choices) if help.choices else types[0]
    return click.option(
        flag(name),
        type=typed_as,
        multiple=Sequence in types,
        required=help.required,
        metavar=help.metavar,
        help=help.text,
    )


def options(declared: Iterable[Option]) -> Decorator:
    """Make a click option for each declared option that has help."""
    return together(
        *(option(keyword.name, keyword.type, keyword.help) for keyword in declared if keyword.help)
    )


db = click.argument("db")
table = click.argument("table", required=False)
model = click.argument("model")

naming = together(
    click.option("--name", metavar="NAME", help="Store the result under this name."),
    click.option("--replace", is_flag=True, help="Replace the result that has this name."),
)
