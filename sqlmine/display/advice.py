"""What to try next."""

from collections.abc import Callable, Iterator

from sqlmine.display.terminal import Block, heading, text
from sqlmine.engines import dialect_named
from sqlmine.model.result import Model
from sqlmine.table.derived import Computed


def advice(model: Model, command: Callable[..., str]) -> Iterator[Block]:
    """`command` spells a verb and its arguments as a command line on the user's database."""
    if model.name is None or not (model.rules or model.selected):
        return
    name = dialect_named(model.dialect).string(model.name)
    table = "TABLE" if model.source == "query" else model.source
    yield heading("Try next")
    if model.kind == "selection":
        yield text(f"  {command('tree', table, '--target', str(model.target), '--using', model.name)}")
        return
    for line in (
        command("predict", model.name, table),
        command(
            "show",
            model.name,
            "--format",
            "query" if any(not isinstance(one, Computed) for one in model.recipe.additions) else "sql",
        ),
        "SELECT condition_text, prediction, support, confidence FROM sqlmine_rules",
        f"  WHERE model = {name} ORDER BY lift DESC;",
    ):
        yield text(f"  {line}")
