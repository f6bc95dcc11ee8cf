"""Each verb's options, checked once. The command line's have the same names."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlmine import options as choices
from sqlmine.errors import SqlmineError
from sqlmine.hedges.vocabulary import VocabularyFile
from sqlmine.limits import MAX_DEPTH, MAX_FOLDS, MAX_HORIZON, MAX_LINES
from sqlmine.options import Names, Options, flag, require_choice

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(Options):
    """Which columns to read, and as what."""

    vocabulary: str | Path | VocabularyFile | None = None
    join: bool = False
    key: str | Sequence[str] = ()
    """Foreign keys, each as `orders.ship_via=shippers.shipper_id`. Any of them implies `join`."""
    include: Names = ()
    exclude: Names = ()
    nominal: Names = ()
    numeric: Names = ()
    selection: str = "characteristic"
    derive: str | Sequence[str] = ()
    """Further columns, each as `NAME=EXPRESSION`."""
    no_derive: bool = False
    time: str | None = None
    as_of: str | None = None
    horizon: int | None = None
    """The days after the cutoff that `next.CHILD.count` and its like cover."""
    active_within: int | None = None
    exact: bool = False
    """Whether to use all rows where a sample would be drawn."""
    in_place: bool = False
    """Whether to search in the source's engine, and not in a copy of the rows."""

    def __post_init__(self) -> None:
        require_choice("selection", self.selection, choices.SELECTIONS)
        require_whole("horizon", self.horizon, 1, MAX_HORIZON)
        require_whole("active-within", self.active_within, 1)
        if self.active_within and not self.horizon:
            raise SqlmineError("--active-within goes with --horizon.")
        if self.horizon and (
            refused := self.changed().keys() & {"time", "fold_column", "no_derive", "track"}
        ):
            raise SqlmineError(f"{flag(min(refused))} does not go with --horizon.")

    def pick(self, settings: type[Settings], **others: Any) -> Settings:
        """One step's settings: the options that have the names of its fields, and `others`."""
        names = [field.name for field in fields(settings) if hasattr(self, field.name)]
        return settings(**{name: getattr(self, name) for name in names} | others)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON would hold them."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        plain = {field: _plain(value) for field, value in values.items()}
        return {field.name: value for field, value in plain.items() if value != _plain(field.default)}


@dataclass(frozen=True, kw_only=True)
class LearnOptions(ProfileOptions):
    """How to weigh rows, grow trees and test them."""

    algorithm: str = "auto"
    many_values: int | None = None
    weight: str | None = None
    weight_kind: str | None = None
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
        require_choice("algorithm", self.algorithm, choices.ALGORITHMS)
        if self.weight_kind is not None:
            require_choice("weight-kind", self.weight_kind, choices.WEIGHT_KINDS)
            if self.weight is None:
                raise SqlmineError("--weight-kind goes with --weight.")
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
    positive: str | float | bool | None = None
    """The class of interest."""
    sum: str | None = None
    """A column whose total each rule gets."""


@dataclass(frozen=True, kw_only=True)
class RulesOptions(TreeOptions):
    method: str = choices.RULE_METHODS[0]
    minimal: bool = False
    budget: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("method", self.method, choices.RULE_METHODS)
        require_whole("budget", self.budget, 1)
        require_method(self, ("rough",), "minimal", "budget")
        require_method(self, ("tree",), "max_depth", "max_leaves", "min_leaf", "many_values")
        if self.using and (self.minimal or self.budget):
            raise SqlmineError("With --using no reduct is sought. Leave out --minimal and --budget.")


@dataclass(frozen=True, kw_only=True)
class ScorecardOptions(TreeOptions):
    max_lines: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("max-lines", self.max_lines, 1, MAX_LINES)
        if refused := self.changed().keys() & choices.OF_TREES:
            raise SqlmineError(f"{flag(min(refused))} does not go with scorecard.")


@dataclass(frozen=True, kw_only=True)
class SelectOptions(LearnOptions):
    method: str | None = None
    wrapper: str | None = None
    """By default a tree, except after a reduct, which is chosen by its own measure."""
    published: bool = False
    tolerance: float | None = None
    track: bool = False
    minimal: bool = False
    budget: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("method", self.method or "", choices.SELECT_METHODS)
        require_choice("wrapper", self.classifier, choices.WRAPPERS)
        require_share("tolerance", self.tolerance)
        require_whole("budget", self.budget, 1)
        require_method(self, ("rough",), "minimal", "budget")
        require_method(self, ("g3", *choices.FUZZY_METHODS), "published", "tolerance")
        require_method(self, ("fuzzy-distance",), "track")
        if self.folds == 0 and self.has_wrapper:
            raise SqlmineError("A wrapper chooses by testing, so --folds 0 needs --wrapper none.")

    @property
    def classifier(self) -> str:
        return self.wrapper or ("none" if self.method == "rough" or self.folds == 0 else "tree")

    @property
    def has_wrapper(self) -> bool:
        return self.classifier != "none"


@dataclass(frozen=True, kw_only=True)
class FdsOptions(ProfileOptions):
    selection: str = "none"
    max_error: float = 0.05
    max_lhs: int = 2
    budget: int = 10_000
    """The most left sides to try."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_share("max-error", self.max_error)
        require_whole("max-lhs", self.max_lhs, 1)
        require_whole("budget", self.budget, 1)


@dataclass(frozen=True, kw_only=True)
class DiffOptions(ProfileOptions):
    selection: str = "none"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("seed", self.seed, 0)
        if refused := self.changed().keys() & {"selection", "time", "as_of", "horizon", "no_derive"}:
            raise SqlmineError(f"{flag(min(refused))} does not go with diff.")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    positive: str | float | bool | None = None
    as_of: str | None = None
    explain: bool = False
    keep: Names | None = None
    allow_drift: bool = False


def require_method(options: RulesOptions | SelectOptions, methods: Sequence[str], *names: str) -> None:
    for name in names:
        if name in options.changed() and options.method not in methods:
            raise SqlmineError(f"{flag(name)} goes with --method {' or '.join(methods)}.")


def require_share(option: str, value: object) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value < 1):
        raise SqlmineError(f"--{option} takes a share from 0 to below 1, such as 0.01, not {value!r}.")


def require_whole(option: str, value: object, least: int, most: float = math.inf) -> None:
    if value is not None and not (isinstance(value, int) and least <= value <= most):
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise SqlmineError(f"--{option} takes a whole number {bounds}, not {value!r}.")


def _plain(value: object) -> object:
    if isinstance(value, VocabularyFile):
        return value.path
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): float(number) for key, number in value.items()}
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value
