"""The verbs' options as keywords that an editor can complete. A test holds them to the options themselves."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from sqlmine.api.options import KeptFile
from sqlmine.base.options import Names, Options

AFunction = TypeVar("AFunction", bound=Callable[..., Any])


def takes(options: type[Options]) -> Callable[[AFunction], AFunction]:
    """Spell `**options` out in a function's signature, for notebooks and `help`, which read no TypedDict."""

    def spell_out(function: AFunction) -> AFunction:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(
                option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=option.type
            )
            for option in options.declared()
            if option.name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*named, *keywords])
        return function

    return spell_out


class ConnectKeywords(TypedDict, total=False):
    """The keywords of `connect`."""

    read_only: bool
    dialect: str | None
    dry_run: bool
    dates: str | None
    decimal: str | None
    encoding: str | None
    no_header: bool
    header_row: int | None
    range: str | None
    memory_limit: str | None


class _Searching(TypedDict, total=False):
    exact: bool
    in_place: bool


class ExtendingKeywords(TypedDict, total=False):
    """The keywords that add columns to a table, which are all that `violations` takes."""

    derive: str | Sequence[str]
    join: bool
    key: str | Sequence[str]


class _Reading(_Searching, ExtendingKeywords, total=False):
    include: Names
    exclude: Names


class _Typing(TypedDict, total=False):
    nominal: Names
    numeric: Names


class _ReadingWords(TypedDict, total=False):
    vocabulary: str | Path | KeptFile | None


class ProfileKeywords(_Reading, _Typing, _ReadingWords, total=False):
    """The keywords of `profile`."""

    selection: str
    time: str | None
    as_of: str | None
    horizon: int | None
    active_within: int | None
    entity: str | None
    next_where: str | None
    no_derive: bool


class _Growing(TypedDict, total=False):
    algorithm: str
    many_values: int | None
    max_depth: int
    max_leaves: int | None
    min_leaf: int | None


class _Testing(ProfileKeywords, total=False):
    weight: str | None
    weight_kind: str | None
    folds: int | None
    fold_column: str | None
    group_by: str | None
    seed: int


class SegmentsKeywords(_Testing, total=False):
    """The keywords of `segments`."""

    metric: str | None
    lowest: bool
    top: int
    max_tests: int
    positive: str | float | bool | None


class _Learning(_Testing, total=False):
    class_weight: str | Mapping[Any, float] | None


class _Predicting(_Learning, total=False):
    using: str | None
    positive: str | float | bool | None


class _Reducing(TypedDict, total=False):
    minimal: bool
    budget: int | None


class TreeKeywords(_Predicting, _Growing, total=False):
    """The keywords of `tree`."""

    sum: str | None


class RulesKeywords(TreeKeywords, _Reducing, total=False):
    """The keywords of `rules`."""

    method: str


class ScorecardKeywords(_Predicting, total=False):
    """The keywords of `scorecard`."""

    max_lines: int
    max_pairs: int
    increasing: Names
    decreasing: Names
    effects: str
    sum: str | None


class SelectKeywords(_Learning, _Growing, _Reducing, total=False):
    """The keywords of `select`."""

    method: str | None
    wrapper: str | None
    published: bool
    tolerance: float | None
    track: bool


class TermsKeywords(_ReadingWords, _Searching, total=False):
    """The keywords of `terms`."""

    algorithm: str


class FdsKeywords(_Reading, total=False):
    """The keywords of `fds`."""

    max_error: float
    max_lhs: int
    budget: int


class CheckKeywords(TypedDict, total=False):
    """The keywords of `check`."""

    join: bool
    key: str | Sequence[str]
    exact: bool
    include: Names
    exclude: Names


class ExperimentKeywords(_Reading, _Typing, _ReadingWords, total=False):
    """The keywords of `experiment`."""

    seed: int
    group_by: str | None


class DiffKeywords(ExperimentKeywords, total=False):
    """The keywords of `diff`."""

    by: Names


class ScoreKeywords(TypedDict, total=False):
    """The keywords of `predict` and `scored`."""

    positive: str | float | bool | None
    as_of: str | None
    explain: bool
    keep: Names | None
    allow_drift: bool
    top: int | None
    value: str | None
