"""A long query as a list of named steps, written as a WITH clause that reads from top to bottom."""

from collections.abc import Mapping
from itertools import count

PREFIX = "sqlmine_"
"""A step hides any table of its name, so it takes the prefix that users leave to sqlmine."""
INDENT = "  "
LONGEST_LINE = 100
"""A longer list of columns is written with one on each line."""


class Steps:
    """The named steps of a query, in order. Each may read those before it.

    A query should read each step once. Engines then plan it as they would a subquery, whereas a step that
    is read twice is stored by some and run twice by others.

    SQL is given line by line. Nothing within a line is changed, since it may hold a user's text with line
    breaks.
    """

    def __init__(self) -> None:
        self._sql_by_name: dict[str, str] = {}

    def add(self, name: str, *lines: str) -> str:
        """Add a SELECT as a step, and give the name by which later SQL reads it."""
        sql = INDENT + f"\n{INDENT}".join(lines)
        step = self._free_name(PREFIX + name, sql)
        self._sql_by_name[step] = sql
        return step

    def query(self, *lines: str) -> str:
        """The SQL of the steps so far, followed by a final SELECT."""
        final = "\n".join(lines)
        if not self._sql_by_name:
            return final
        steps = ",\n".join(f"{name} AS (\n{sql}\n)" for name, sql in self._sql_by_name.items())
        return f"WITH {steps}\n{final}"

    def copy(self) -> "Steps":
        """The same steps, for one of several queries that go on from here in different ways."""
        copied = Steps()
        copied._sql_by_name = dict(self._sql_by_name)
        return copied

    def _free_name(self, wanted: str, sql: str) -> str:
        """The name, with a number if the query already uses it for a step, a nested step or a table."""
        used = "\n".join([*self._sql_by_name, *self._sql_by_name.values(), sql]).lower()
        if wanted not in used:
            return wanted
        numbered = (f"{wanted}_{number}" for number in count(2))
        return next(name for name in numbered if name not in used)


def select_lines(columns: Mapping[str, str], relation: str) -> list[str]:
    """The lines of a SELECT of named expressions, for a step or the end of a query."""
    items = [name if sql == name else f"{sql} AS {name}" for name, sql in columns.items()]
    one_line = f"SELECT {', '.join(items)}"
    if len(one_line) <= LONGEST_LINE:
        return [one_line, f"FROM {relation}"]
    *others, last = items
    return ["SELECT", *(f"{INDENT}{item}," for item in others), f"{INDENT}{last}", f"FROM {relation}"]
