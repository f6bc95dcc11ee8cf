"""The choices that options offer, how options are declared and checked, and the options of a connection."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from inspect import get_annotations
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Self, get_args, get_origin

from sqlmine.base.errors import SqlmineError, find_name, require_unicode
from sqlmine.base.messages import Message

SELECTIONS = ("characteristic", "published", "none")
ALGORITHMS = ("auto", "c45", "mixc45", "fmixc45", "hac45", "hac45-star")
FUZZY_METHODS = ("fuzzy-dependency", "fuzzy-distance")
SELECT_METHODS = ("g3", "rough", *FUZZY_METHODS)
RULE_METHODS = ("tree", "rough")
WEIGHT_KINDS = ("count", "sampling")
WRAPPERS = ("tree", "bayes", "none")
FORMATS = ("text", "sql", "query", "html", "dot", "dbt")
WAREHOUSES = ("clickhouse", "trino", "snowflake", "bigquery", "databricks", "redshift")
DIALECTS = ("duckdb", "sqlite", "postgresql", "mysql", "spark", *WAREHOUSES)
EXTENDING = ("join", "key", "derive")
"""The options that add columns to a table. They are all that a list of violations takes."""
OF_TREES = ("algorithm", "many_values", "max_depth", "max_leaves", "min_leaf")
"""The options of `tree` that `scorecard` does not take."""
EFFECTS = ("auto", "add", "multiply")
ANSWERS = ("prediction", "probability", "points")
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


@dataclass(frozen=True)
class Help:
    """How the command line offers an option. It is attached to the option's type with `Annotated`."""

    text: str
    metavar: str | None = None
    """What stands for the value in the help, such as `COLUMN`."""
    choices: Sequence[str] = ()
    required: bool = False


@dataclass(frozen=True)
class Option:
    """One declared option: a keyword in Python and, if it has `help`, a flag of the command line."""

    name: str
    type: Any
    default: object
    help: Help | None
    group: Any
    """The class that declares it."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of checked options. Its fields declare them, and it inherits those of other groups."""

    def __post_init__(self) -> None:
        """Check the values. A group that overrides this calls it, so that every group is checked."""

    @classmethod
    def declared(cls) -> list[Option]:
        """All the options in the order of the help: the class's own, and then those of each of its bases."""
        field_named = {field.name: field for field in fields(cls)}
        options: dict[str, Option] = {}
        for group in cls.__mro__:
            for name in get_annotations(group):
                field = field_named[name]
                is_annotated = get_origin(field.type) is Annotated
                annotation, help = get_args(field.type) if is_annotated else (field.type, None)
                options.setdefault(name, Option(name, annotation, field.default, help, group))
        return list(options.values())

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Check keyword arguments, among which None stands for the default, and make options of them."""
        types = {option.name: option.type for option in cls.declared()}
        chosen = {}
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
    dialect: str | None = None
    """The kind of warehouse that an open DB-API connection leads to."""
    dry_run: Annotated[bool, Help("Show the scans that the command would send, and send none.")] = False
    dates: Annotated[
        str | None, Help("In a file, the order of the parts of 01/02/03.", choices=DATE_ORDERS)
    ] = None
    decimal: Annotated[str | None, Help("In a file, the decimal mark of 1,234.", choices=DECIMAL_MARKS)] = (
        None
    )
    encoding: Annotated[str | None, Help("The encoding of text files, such as cp1250.", "NAME")] = None
    no_header: Annotated[bool, Help("A file's first row is data, not names.")] = False
    header_row: Annotated[int | None, Help("The line of a file that names the columns.", "N")] = None
    range: Annotated[str | None, Help("The cells of a file that are the table, such as B3:F90.", "CELLS")] = (
        None
    )
    """All the rows of a range are kept."""
    memory_limit: Annotated[str | None, Help("The most memory for DuckDB, such as 1GB.", "SIZE")] = None

    @property
    def places_table(self) -> bool:
        """Whether the user says where a file's table is, so that it need not be sought."""
        return bool(self.no_header or self.header_row or self.range)

    @property
    def corners(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The column, from 0, and the line of the range's first and last cell. The last may be left open."""
        if cells := RANGE.fullmatch(str(self.range).upper().replace("$", "")):
            first = column_index(cells[1]), int(cells[2] or 1)
            last = column_index(cells[3] or "ZZZ"), int(cells[4] or 2**62)
            if first[0] <= last[0] and 1 <= first[1] <= last[1]:
                return first, last
        raise SqlmineError(
            Message("{option.range} takes cells such as B3:F90, B3:F or B3, not '{cells}'.", cells=self.range)
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.header_row is not None and (self.no_header or not 1 <= self.header_row < 2**31):
            raise SqlmineError(
                Message(
                    "{option.header_row} takes a line's number, from 1,"
                    " and does not go with {option.no_header}."
                )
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
                Message(
                    "{option.memory_limit} takes a size such as 500MB or 2GB, not '{size}'.",
                    size=self.memory_limit,
                )
            )


def column_index(letters: str) -> int:
    """The index, from 0, of a spreadsheet's column such as `AB`."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def require_choice(option: str, value: str, choices: Sequence[str]) -> None:
    """Refuse a value that is not among the choices of the option with this keyword."""
    if value not in choices:
        raise SqlmineError(
            Message(
                "{refused} cannot be '{value}'. Choose from: {choices}.",
                refused=Message.option(option),
                value=value,
                choices=", ".join(choices),
            )
        )


def _require_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise SqlmineError(
            Message(
                "{option.encoding} takes a name such as cp1250, latin-1 or utf-16-le, not '{name}'.",
                name=name,
            )
        ) from None


def _native(value: object) -> object:
    """Convert to a built-in type, since callers hold NumPy's numbers, pandas' indexes, sets and dates."""
    if isinstance(value, str | date):
        text = str(value)
        require_unicode(text)
        return text
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping):
        return {key: _native(entry) for key, entry in value.items()}
    if hasattr(value, "tolist"):
        return _native(value.tolist())
    return tuple(map(_native, value)) if isinstance(value, Iterable) else value


def _fits(value: object, annotation: Any) -> bool:
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is UnionType:
        return any(_fits(value, member) for member in arguments)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(_fits(entry, arguments[1]) for entry in value.values())
    if origin is Sequence:
        return isinstance(value, Sequence) and all(_fits(element, arguments[0]) for element in value)
    if isinstance(value, bool):
        return annotation is bool
    return isinstance(value, int | float if annotation is float else annotation)


def _described(annotation: Any) -> str:
    kinds = (get_origin(member) or member for member in get_args(annotation) or [annotation])
    return " or ".join(TYPE_WORDS[kind] for kind in kinds if kind in TYPE_WORDS)
