"""The options that the verbs share, checked once. The CLI's options have the same names."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, Self, get_args, get_origin

from sqlmine.errors import SqlmineError, find_name, require_unicode
from sqlmine.limits import MAX_DEPTH, MAX_FOLDS

SELECTIONS = ("characteristic", "published", "none")
ALGORITHMS = ("auto", "c45", "mixc45", "fmixc45", "hac45", "hac45-star")
FUZZY_METHODS = ("fuzzy-dependency", "fuzzy-distance")
SELECT_METHODS = ("g3", "rough", *FUZZY_METHODS)
RULE_METHODS = ("tree", "rough")
WRAPPERS = ("tree", "bayes", "none")
FORMATS = ("text", "sql", "query", "html", "dot")
DIALECTS = ("duckdb", "sqlite", "postgresql", "mysql", "spark")
DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = ("point", "comma")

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
    """The order of day and month in a file whose dates could be either."""
    decimal: str | None = None
    """The decimal mark in a file whose numbers could have either."""
    memory_limit: str | None = None

    def __post_init__(self) -> None:
        if self.dates is not None:
            require_choice("dates", self.dates, DATE_ORDERS)
        if self.decimal is not None:
            require_choice("decimal", self.decimal, DECIMAL_MARKS)
        if self.memory_limit is not None and not re.fullmatch(
            r"(?ai)\d+(\.\d+)? ?[MGT]i?B", str(self.memory_limit)
        ):
            raise SqlmineError(
                f"--memory-limit takes a size such as 500MB or 2GB, not '{self.memory_limit}'."
            )


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(Options):
    """Which columns to read, and as what."""

    vocabulary: str | Path | None = None
    join: bool = False
    key: str | Sequence[str] = ()
    """Foreign keys, each as `orders.ship_via=shippers.shipper_id`. Any of them implies `join`."""
    include: Names = ()
    exclude: Names = ()
    nominal: Names = ()
    numeric: Names = ()
    selection: str = "characteristic"

    def __post_init__(self) -> None:
        require_choice("selection", self.selection, SELECTIONS)

    derive: str | Sequence[str] = ()
    """Further columns, each as `NAME=EXPRESSION`."""
    no_derive: bool = False
    time: str | None = None
    as_of: str | None = None

    @property
    def joins(self) -> bool:
        return bool(self.join or self.key)

    @property
    def stated_columns(self) -> Sequence[str]:
        return [self.derive] if isinstance(self.derive, str) else self.derive

    @property
    def stated_keys(self) -> Sequence[str]:
        return [self.key] if isinstance(self.key, str) else self.key

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON would hold them."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        return {
            field.name: _plain(value)
            for field, value in values.items()
            if _plain(value) != _plain(field.default)
        }


@dataclass(frozen=True, kw_only=True)
class LearnOptions(ProfileOptions):
    """How to weigh rows, grow trees and test them."""

    algorithm: str = "auto"
    many_values: int | None = None
    weight: str | None = None
    class_weight: str | Mapping[Any, float] | None = None
    max_depth: int = MAX_DEPTH
    max_leaves: int | None = None
    min_leaf: int | None = None
    folds: int | None = None
    fold_column: str | None = None
    group_by: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("algorithm", self.algorithm, ALGORITHMS)
        require_whole("many-values", self.many_values, 2)
        require_whole("max-depth", self.max_depth, 0, MAX_DEPTH)
        require_whole("max-leaves", self.max_leaves, 1)
        require_whole("min-leaf", self.min_leaf, 1)
        require_whole("folds", self.folds, 0, MAX_FOLDS)
        require_whole("seed", self.seed, 0)
        if self.folds == 1:
            raise SqlmineError("--folds 1 leaves nothing to test on. Give 2 or more, or 0 for no validation.")
        if self.fold_column and (self.folds is not None or self.group_by or self.time):
            raise SqlmineError(
                "--fold-column sets the folds by itself. Leave out --folds, --group-by and --time."
            )


@dataclass(frozen=True, kw_only=True)
class TreeOptions(LearnOptions):
    using: str | None = None
    """The name of a stored selection."""


@dataclass(frozen=True, kw_only=True)
class RulesOptions(TreeOptions):
    method: str = RULE_METHODS[0]
    minimal: bool = False
    budget: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("method", self.method, RULE_METHODS)
        require_whole("budget", self.budget, 1)
        require_method(self, ("rough",), "minimal", "budget")
        require_method(self, ("tree",), "max_depth", "max_leaves", "min_leaf", "many_values")
        if self.using and (self.minimal or self.budget):
            raise SqlmineError("With --using no reduct is sought. Leave out --minimal and --budget.")


@dataclass(frozen=True, kw_only=True)
class SelectOptions(LearnOptions):
    method: str | None = None
    wrapper: str | None = None
    """By default a tree, except after a reduct, which is chosen by its own measure."""
    published: bool = False
    tolerance: float | None = None
    exact: bool = False
    """Whether to use all rows where a sample would be drawn."""
    track: bool = False
    minimal: bool = False
    budget: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("method", self.method or "", SELECT_METHODS)
        require_choice("wrapper", self.classifier, WRAPPERS)
        require_share("tolerance", self.tolerance)
        require_whole("budget", self.budget, 1)
        require_method(self, ("rough",), "minimal", "budget")
        require_method(self, ("g3", *FUZZY_METHODS), "published", "tolerance")
        require_method(self, ("fuzzy-distance",), "track")
        if self.track and self.weight:
            raise SqlmineError("--track counts each row once, so it does not go with --weight.")
        if self.folds == 0 and self.classifier != "none":
            raise SqlmineError("A wrapper chooses by testing, so --folds 0 needs --wrapper none.")

    @property
    def classifier(self) -> str:
        return self.wrapper or ("none" if self.method == "rough" or self.folds == 0 else "tree")


@dataclass(frozen=True, kw_only=True)
class FdsOptions(ProfileOptions):
    selection: str = "none"
    max_error: float = 0.01
    max_lhs: int = 2
    budget: int = 10_000
    """The most left sides to try."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_share("max-error", self.max_error)
        require_whole("max-lhs", self.max_lhs, 1)
        require_whole("budget", self.budget, 1)


def require_method(options: RulesOptions | SelectOptions, methods: Sequence[str], *names: str) -> None:
    for name in names:
        if name in options.changed() and options.method not in methods:
            raise SqlmineError(f"--{name.replace('_', '-')} goes with --method {' or '.join(methods)}.")


def require_share(option: str, value: object) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value < 1):
        raise SqlmineError(f"--{option} takes a share from 0 to below 1, such as 0.01, not {value!r}.")


def require_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise SqlmineError(f"--{option} cannot be '{value}'. Choose from: {', '.join(choices)}.")


def require_whole(option: str, value: object, least: int, most: float = math.inf) -> None:
    if value is not None and not (isinstance(value, int) and least <= value <= most):
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise SqlmineError(f"--{option} takes a whole number {bounds}, not {value!r}.")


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


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): float(number) for key, number in value.items()}
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value
