"""The choices that options offer, the checking of keyword arguments, and the options of a connection."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, Self, get_args, get_origin

from sqlmine.errors import SqlmineError, find_name, require_unicode

SELECTIONS = ("characteristic", "published", "none")
ALGORITHMS = ("auto", "c45", "mixc45", "fmixc45", "hac45", "hac45-star")
FUZZY_METHODS = ("fuzzy-dependency", "fuzzy-distance")
SELECT_METHODS = ("g3", "rough", *FUZZY_METHODS)
RULE_METHODS = ("tree", "rough")
WEIGHT_KINDS = ("count", "sampling")
WRAPPERS = ("tree", "bayes", "none")
FORMATS = ("text", "sql", "query", "html", "dot")
DIALECTS = ("duckdb", "sqlite", "postgresql", "mysql", "spark")
EXTENDING = ("join", "key", "derive")
"""The options that add columns to a table. They are all that a list of violations takes."""
OF_TREES = ("algorithm", "many_values", "max_depth", "max_leaves", "min_leaf", "sum")
"""The options of `tree` that `scorecard` does not take."""
DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = ("point", "comma")

RANGE = re.compile(r"([A-Z]{1,3})([0-9]{1,9})?(?::([A-Z]{1,3})([0-9]{1,9})?)?")

TYPE_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    Sequence: "a list of texts",
    Mapping: "a dict of numbers",
}

Names = str | Sequence[str]
"""Column names: a list, or one text with commas between them."""


@dataclass(frozen=True, kw_only=True)
class Options:
    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From keyword arguments, among which None stands for the default."""
        types, chosen = {field.name: field.type for field in fields(cls)}, {}
        for typed, value in given.items():
            if value is not None:
                name = find_name("option", typed, types)
                chosen[name] = _native(value)
                if not _fits(chosen[name], types[name]):
                    raise SqlmineError(f"The option {name} takes {_described(types[name])}, not {value!r}.")
        return cls(**chosen)


@dataclass(frozen=True, kw_only=True)
class ConnectOptions(Options):
    """How to open a database or read a file."""

    read_only: bool = False
    dates: str | None = None
    """The order of day, month and year in a file whose dates could have several."""
    decimal: str | None = None
    """The decimal mark in a file whose numbers could have either."""
    encoding: str | None = None
    """Of text files, such as `cp1250`."""
    no_header: bool = False
    header_row: int | None = None
    range: str | None = None
    """The cells of a file's table, such as `B3:F90`. All its rows are kept."""
    memory_limit: str | None = None

    @property
    def places_table(self) -> bool:
        return bool(self.no_header or self.header_row or self.range)

    @property
    def corners(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The column, from 0, and the line of the range's first and last cell. The last may be left open."""
        if found := RANGE.fullmatch(str(self.range).upper().replace("$", "")):
            first = column_index(found[1]), int(found[2] or 1)
            last = column_index(found[3] or "ZZZ"), int(found[4] or 2**62)
            if first[0] <= last[0] and 1 <= first[1] <= last[1]:
                return first, last
        raise SqlmineError(f"--range takes cells such as B3:F90, B3:F or B3, not '{self.range}'.")

    def __post_init__(self) -> None:
        if self.header_row is not None and (self.no_header or not 1 <= self.header_row < 2**31):
            raise SqlmineError(
                "--header-row takes a line's number, from 1, and does not go with --no-header."
            )
        if self.range is not None:
            self.corners  # noqa: B018 (it checks the text)
        if self.dates is not None:
            require_choice("dates", self.dates, DATE_ORDERS)
        if self.decimal is not None:
            require_choice("decimal", self.decimal, DECIMAL_MARKS)
        if self.encoding is not None:
            _require_encoding(self.encoding)
        if self.memory_limit is not None and not re.fullmatch(
            r"(?ai)\d+(\.\d+)? ?[MGT]i?B", str(self.memory_limit)
        ):
            raise SqlmineError(
                f"--memory-limit takes a size such as 500MB or 2GB, not '{self.memory_limit}'."
            )


def column_index(letters: str) -> int:
    """From 0, of a spreadsheet's column such as `AB`."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def require_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise SqlmineError(f"--{option} cannot be '{value}'. Choose from: {', '.join(choices)}.")


def _require_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise SqlmineError(
            f"--encoding takes a name such as cp1250, latin-1 or utf-16-le, not '{name}'."
        ) from None


def _native(value: object) -> object:
    """As a built-in type, since callers also hold NumPy's numbers, pandas' indexes, sets and dates."""
    if isinstance(value, str | date):
        require_unicode(text := str(value))
        return text
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping):
        return {key: _native(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _native(value.tolist())
    return tuple(map(_native, value)) if isinstance(value, Iterable) else value


def _fits(value: object, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(_fits(value, one) for one in arguments)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(_fits(item, arguments[1]) for item in value.values())
    if origin is Sequence:
        return isinstance(value, Sequence) and all(_fits(item, arguments[0]) for item in value)
    if isinstance(value, bool):
        return annotation is bool
    return isinstance(value, int | float if annotation is float else annotation)


def _described(annotation: Any) -> str:
    kinds = (get_origin(one) or one for one in get_args(annotation) or [annotation])
    return " or ".join(TYPE_WORDS[kind] for kind in kinds if kind in TYPE_WORDS)


def flag(name: str) -> str:
    """An option as the command line spells it."""
    return "--" + name.replace("_", "-")
