"""The verbs' options as keywords that an editor can complete. A test holds them to the options themselves."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from sqlmine.hedges.vocabulary import VocabularyFile
from sqlmine.options import Names, Options

Verb = TypeVar("Verb", bound=Callable[..., Any])


def takes(options: type[Options]) -> Callable[[Verb], Verb]:
    """Spell `**options` out in a verb's signature, for notebooks and `help`, which read no TypedDict."""

    def spelt_out(verb: Verb) -> Verb:
        signature = inspect.signature(verb)
        *named, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(
                one.name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=one.type
            )
            for one in fields(options)
        ]
        vars(verb)["__signature__"] = signature.replace(parameters=[*named, *keywords])
        return verb

    return spelt_out


class ConnectKeywords(TypedDict, total=False):
    read_only: bool
    dates: str | None
    decimal: str | None
    encoding: str | None
    no_header: bool
    header_row: int | None
    range: str | None
    memory_limit: str | None


class ProfileKeywords(TypedDict, total=False):
    vocabulary: str | Path | VocabularyFile | None
    join: bool
    key: str | Sequence[str]
    include: Names
    exclude: Names
    nominal: Names
    numeric: Names
    selection: str
    derive: str | Sequence[str]
    no_derive: bool
    time: str | None
    as_of: str | None
    horizon: int | None
    active_within: int | None
    exact: bool
    in_place: bool


class LearnKeywords(ProfileKeywords, total=False):
    algorithm: str
    many_values: int | None
    weight: str | None
    weight_kind: str | None
    class_weight: str | Mapping[Any, float] | None
    max_depth: int
    max_leaves: int | None
    min_leaf: int | None
    folds: int | None
    fold_column: str | None
    group_by: str | None
    seed: int


class TreeKeywords(LearnKeywords, total=False):
    using: str | None
    sum: str | None
    positive: str | float | bool | None


class RulesKeywords(TreeKeywords, total=False):
    method: str
    minimal: bool
    budget: int | None


class ScorecardKeywords(TreeKeywords, total=False):
    max_lines: int


class SelectKeywords(LearnKeywords, total=False):
    method: str | None
    wrapper: str | None
    published: bool
    tolerance: float | None
    track: bool
    minimal: bool
    budget: int | None


class FdsKeywords(ProfileKeywords, total=False):
    max_error: float
    max_lhs: int
    budget: int


class DiffKeywords(ProfileKeywords, total=False):
    seed: int


class ScoreKeywords(TypedDict, total=False):
    positive: str | float | bool | None
    as_of: str | None
    explain: bool
    keep: Names | None
    allow_drift: bool
