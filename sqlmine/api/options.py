"""The options of the verbs, each declared once, with its type, default, help and checks.

Options that go together form a group. A verb's options inherit the groups that it uses, and no others.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypeVar, runtime_checkable

from sqlmine.base import options as choices
from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_DEPTH, MAX_FOLDS, MAX_HORIZON, MAX_LINES, MAX_SEGMENT_TESTS, MAX_SEGMENTS
from sqlmine.base.messages import Message
from sqlmine.base.options import Help, Names, Options, require_choice

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")

STORED_ORDER = (
    *("before", "after", "vocabulary", "join", "key", "include", "exclude", "nominal", "numeric"),
    *("selection", "derive", "no_derive", "time", "as_of", "horizon", "active_within", "exact", "in_place"),
    *("algorithm", "many_values", "weight", "weight_kind", "class_weight", "max_depth", "max_leaves"),
    *("min_leaf", "folds", "fold_column", "group_by", "seed", "using", "positive", "sum", "max_lines"),
    *("method", "wrapper", "published", "tolerance", "track", "minimal", "max_error", "max_lhs", "budget"),
)
"""The order of the keys of a result's `settings`. Options that are not listed follow these."""

AS_OF = Help("Use only the dates and child rows known by then.", "DATE")
KEY = Help("State a foreign key that names do not give away. Implies --join.", "TABLE.COLUMN=PARENT.COLUMN")
POSITIVE = Help("The class of interest.  [default: the rarest]", "CLASS")


@runtime_checkable
class KeptFile(Protocol):
    """A file with its text, such as a stored selection's `VocabularyFile`, whose module is slow to import."""

    @property
    def path(self) -> str:
        """The path that the user gave."""

    @property
    def text(self) -> str:
        """What the file held when it was read."""


@dataclass(frozen=True, kw_only=True)
class VerbOptions(Options):
    """Options that are handed on to the steps of the pipeline, and stored with the result."""

    def pick(self, settings: type[Settings], **others: Any) -> Settings:
        """Make one step's settings from `others`, and from the options that have the names of its fields."""
        names = [field.name for field in fields(settings) if hasattr(self, field.name)]
        return settings(**{name: getattr(self, name) for name in names} | others)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON would hold them."""
        values = {
            field.name: _as_json(getattr(self, field.name))
            for field in fields(self)
            if _as_json(getattr(self, field.name)) != _as_json(field.default)
        }
        return {name: values[name] for name in (*STORED_ORDER, *values) if name in values}

    def stored(self) -> dict[str, Any]:
        """The options that go into the result's `settings`."""
        return self.changed()


# Groups


@dataclass(frozen=True, kw_only=True)
class Searching(VerbOptions):
    """Which rows are searched, and in which engine."""

    exact: Annotated[bool, Help("Use all rows where a sample would be drawn.")] = False
    in_place: Annotated[
        bool, Help("Search all rows in the database's own temporary tables, not in a copy.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class Choosing(VerbOptions):
    """Which columns are read."""

    include: Annotated[Names, Help("Use these columns only, whatever they look like.", "COLUMNS")] = ()
    exclude: Annotated[Names, Help("Leave these columns out.", "COLUMNS")] = ()


@dataclass(frozen=True, kw_only=True)
class Extending(VerbOptions):
    """Which columns are added to the table."""

    derive: Annotated[str | Sequence[str], Help("Add a column computed from others.", "NAME=EXPRESSION")] = ()
    join: Annotated[bool, Help("Add the columns of the tables that foreign keys lead to.")] = False
    key: Annotated[str | Sequence[str], KEY] = ()


@dataclass(frozen=True, kw_only=True)
class Reading(Searching, Choosing, Extending):
    """Which rows and columns are read. Every verb that looks at a whole table takes these."""


@dataclass(frozen=True, kw_only=True)
class Typing(VerbOptions):
    """Which columns are categories, and which are amounts."""

    nominal: Annotated[Names, Help("Keep these columns, as categories.", "COLUMNS")] = ()
    numeric: Annotated[
        Names, Help("Keep these columns, or take the target, as ordered amounts.", "COLUMNS")
    ] = ()


@dataclass(frozen=True, kw_only=True)
class ReadingWords(VerbOptions):
    """Which words are known, beside the built-in ones."""

    vocabulary: Annotated[
        str | Path | KeptFile | None, Help("Add words, or fix a mixed column's scale.", "FILE.toml")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Screening(VerbOptions):
    """Which columns are worth learning from, and what was known in time to predict the target."""

    selection: Annotated[
        str, Help("How columns are dropped.  [default: characteristic]", choices=choices.SELECTIONS)
    ] = "characteristic"
    time: Annotated[
        str | None, Help("Learn from the past and test on what follows, with what was known then.", "COLUMN")
    ] = None
    as_of: Annotated[str | None, AS_OF] = None
    horizon: Annotated[int | None, Help("The days that next.CHILD.count covers in the target.", "DAYS")] = (
        None
    )
    active_within: Annotated[
        int | None, Help("With --horizon: only rows with an event in so many days.", "DAYS")
    ] = None
    entity: Annotated[
        str | None, Help("With --horizon: TABLE holds events, and this column says whose.", "COLUMN")
    ] = None
    next_where: Annotated[
        str | None, Help("With --horizon: next.CHILD covers only the events that meet this.", "CONDITION")
    ] = None
    no_derive: Annotated[bool, Help("Derive no columns, from the row or from related rows.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("selection", self.selection, choices.SELECTIONS)
        require_whole("horizon", self.horizon, 1, MAX_HORIZON)
        require_whole("active_within", self.active_within, 1)
        for name in ("active_within", "entity", "next_where"):
            if name in self.changed() and not self.horizon:
                raise SqlmineError(Message("{given} goes with {option.horizon}.", given=Message.option(name)))
        if self.horizon:
            refused = self.changed().keys() & {"time", "fold_column", "no_derive", "track"}
            if refused:
                raise SqlmineError(
                    Message(
                        "{refused} does not go with {option.horizon}.", refused=Message.option(min(refused))
                    )
                )


@dataclass(frozen=True, kw_only=True)
class Splitting(VerbOptions):
    """The algorithm by which trees split and words are placed."""

    algorithm: Annotated[
        str, Help("How trees split and are pruned.  [default: auto]", choices=choices.ALGORITHMS)
    ] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("algorithm", self.algorithm, choices.ALGORITHMS)


@dataclass(frozen=True, kw_only=True)
class Growing(VerbOptions):
    """The limits within which trees grow."""

    many_values: Annotated[
        int | None, Help("For mixc45: a column of K or more values splits in two.", "K")
    ] = None
    max_depth: Annotated[int, Help("The most tests in a rule.")] = MAX_DEPTH
    max_leaves: Annotated[int | None, Help("The most leaves. Lifts the default limit of 64 terms.")] = None
    min_leaf: Annotated[
        int | None,
        Help("The fewest rows in a branch.  [default: 1; for c45 and its kin, 2; for an amount, 4]"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("many_values", self.many_values, 2)
        require_whole("max_depth", self.max_depth, 0, MAX_DEPTH)
        require_whole("max_leaves", self.max_leaves, 1)
        require_whole("min_leaf", self.min_leaf, 1)


@dataclass(frozen=True, kw_only=True)
class WeighingRows(VerbOptions):
    """How much each row counts."""

    weight: Annotated[str | None, Help("Weigh each row by this column.", "COLUMN")] = None
    weight_kind: Annotated[
        str | None,
        Help(
            "Whether a weight is a number of rows or a survey weight.  [default: by the table]",
            choices=choices.WEIGHT_KINDS,
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weight_kind is not None:
            require_choice("weight_kind", self.weight_kind, choices.WEIGHT_KINDS)
            if self.weight is None:
                raise SqlmineError(Message("{option.weight_kind} goes with {option.weight}."))


@dataclass(frozen=True, kw_only=True)
class Weighing(WeighingRows):
    """How much each row and each class counts."""

    class_weight: Annotated[
        str | Mapping[Any, float] | None,
        Help("Make mistakes on some classes count more.", "balanced|LABEL=W,..."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Validating(VerbOptions):
    """How rows are parted into the folds that test a result."""

    folds: Annotated[int | None, Help("Cross-validate in this many folds; 0 for no validation.")] = None
    fold_column: Annotated[str | None, Help("Take the folds from this column.", "COLUMN")] = None
    group_by: Annotated[str | None, Help("Keep rows that agree on this column in one fold.", "COLUMN")] = None
    seed: Annotated[int, Help("Draw other folds.  [default: 0]")] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("folds", self.folds, 0, MAX_FOLDS)
        require_whole("seed", self.seed, 0)
        if self.folds == 1:
            raise SqlmineError(
                Message("{option.folds:1} leaves nothing to test on. Give 2 or more, or 0 for no validation.")
            )
        if self.fold_column and (self.folds is not None or self.group_by or self.changed().get("time")):
            raise SqlmineError(
                Message(
                    "{option.fold_column} sets the folds by itself."
                    " Leave out {option.folds}, {option.group_by} and {option.time}."
                )
            )


@dataclass(frozen=True, kw_only=True)
class Sampling(VerbOptions):
    """Which sample is drawn, for a verb that has no folds."""

    seed: Annotated[int, Help("Draw another sample of a large table.  [default: 0]")] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("seed", self.seed, 0)


@dataclass(frozen=True, kw_only=True)
class Predicting(VerbOptions):
    """The stored selection that a predictor learns from, and its class of interest."""

    using: Annotated[str | None, Help("Learn from the columns of a stored selection.", "SELECTION")] = None
    positive: Annotated[str | float | bool | None, POSITIVE] = None


@dataclass(frozen=True, kw_only=True)
class Summing(VerbOptions):
    """The column whose total each rule, band or segment gets."""

    sum: Annotated[
        str | None, Help("Give this column's total in each group of rows, and its share.", "COLUMN")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Reducing(VerbOptions):
    """How hard a rough-set reduct is sought."""

    minimal: Annotated[bool, Help("For rough: search for a provably smallest reduct.")] = False
    budget: Annotated[int | None, Help("For rough: the most steps of that search.  [default: 1000000]")] = (
        None
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("budget", self.budget, 1)


# Verbs


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(Reading, Typing, ReadingWords, Screening):
    """The options of `profile`, which every learner takes too: which columns to read, and as what."""


@dataclass(frozen=True, kw_only=True)
class LearnOptions(ProfileOptions, Splitting, Growing, Weighing, Validating):
    """The options of every verb that grows trees and tests them."""


@dataclass(frozen=True, kw_only=True)
class PredictorOptions(ProfileOptions, Weighing, Validating, Predicting):
    """The options of every verb whose result can score new rows."""


@dataclass(frozen=True, kw_only=True)
class TreeOptions(LearnOptions, PredictorOptions, Summing):
    """The options of `tree`."""


@dataclass(frozen=True, kw_only=True)
class RulesOptions(Reducing, TreeOptions):
    """The options of `rules`."""

    method: Annotated[
        str, Help("Where the rules come from.  [default: tree]", choices=choices.RULE_METHODS)
    ] = "tree"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("method", self.method, choices.RULE_METHODS)
        require_method(self, ("rough",), "minimal", "budget")
        require_method(self, ("tree",), "max_depth", "max_leaves", "min_leaf", "many_values")
        if self.using and (self.minimal or self.budget):
            raise SqlmineError(
                Message(
                    "With {option.using} no reduct is sought. Leave out {option.minimal} and {option.budget}."
                )
            )


@dataclass(frozen=True, kw_only=True)
class ScorecardOptions(PredictorOptions, Summing):
    """The options of `scorecard`."""

    max_lines: Annotated[int, Help("The most lines, apart from the base.  [default: 20]")] = 20
    max_pairs: Annotated[int, Help("The most lines that read two columns.  [default: 3]")] = 3
    increasing: Annotated[Names, Help("The points must never fall as these columns rise.", "COLUMNS")] = ()
    decreasing: Annotated[Names, Help("The points must never rise as these columns do.", "COLUMNS")] = ()
    effects: Annotated[
        str, Help("How the lines make up an amount.  [default: auto]", choices=choices.EFFECTS)
    ] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("max_lines", self.max_lines, 1, MAX_LINES)
        require_whole("max_pairs", self.max_pairs, 0, MAX_LINES)
        require_choice("effects", self.effects, choices.EFFECTS)


@dataclass(frozen=True, kw_only=True)
class SelectOptions(Reducing, LearnOptions):
    """The options of `select`."""

    method: Annotated[
        str | None, Help("What ranks the columns.", choices=choices.SELECT_METHODS, required=True)
    ] = None
    wrapper: Annotated[
        str | None, Help("What tests each size.  [default: tree; for rough, none]", choices=choices.WRAPPERS)
    ] = None
    published: Annotated[bool, Help("Use the paper's measure, which favours columns with many values.")] = (
        False
    )
    tolerance: Annotated[
        float | None, Help("How far the measure may stay from its best; see the docs.", "T")
    ] = None
    track: Annotated[bool, Help("For fuzzy-distance: keep a copy of the used columns, for `refresh`.")] = (
        False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("method", self.method or "", choices.SELECT_METHODS)
        require_choice("wrapper", self.classifier, choices.WRAPPERS)
        require_share("tolerance", self.tolerance)
        require_method(self, ("rough",), "minimal", "budget")
        require_method(self, ("g3", *choices.FUZZY_METHODS), "published", "tolerance")
        require_method(self, ("fuzzy-distance",), "track")
        if self.folds == 0 and self.has_wrapper:
            raise SqlmineError(
                Message("A wrapper chooses by testing, so {option.folds:0} needs {option.wrapper} none.")
            )

    @property
    def classifier(self) -> str:
        """The wrapper: by default a tree, but none without folds, or after a reduct's own measure."""
        return self.wrapper or ("none" if self.method == "rough" or self.folds == 0 else "tree")

    @property
    def has_wrapper(self) -> bool:
        """Whether a classifier tests how many of the ranked columns to keep."""
        return self.classifier != "none"


@dataclass(frozen=True, kw_only=True)
class TermsOptions(Splitting, ReadingWords, Searching):
    """The options of `terms`."""

    column: str = ""
    """The column whose words are placed. It is given as an argument."""

    def stored(self) -> dict[str, Any]:
        settings = self.changed()
        settings.pop("column", None)
        return settings | {"include": [self.column], "numeric": [self.column]}


@dataclass(frozen=True, kw_only=True)
class FdsOptions(Reading):
    """The options of `fds`."""

    max_error: Annotated[float, Help("The share of rows that may break a dependency.  [default: 0.05]")] = (
        0.05
    )
    max_lhs: Annotated[int, Help("The most columns on the left side.  [default: 2]")] = 2
    budget: Annotated[int, Help("The most left sides to try.  [default: 10000]")] = 10_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_share("max_error", self.max_error)
        require_whole("max_lhs", self.max_lhs, 1)
        require_whole("budget", self.budget, 1)


@dataclass(frozen=True, kw_only=True)
class CheckOptions(Choosing):
    """The options of `check`."""

    join: Annotated[bool, Help("Also find foreign keys that lead nowhere.")] = False
    key: Annotated[str | Sequence[str], KEY] = ()
    exact: Annotated[bool, Help("Search all rows of a server's table of over a million.")] = False


@dataclass(frozen=True, kw_only=True)
class Comparing(Reading, Typing, ReadingWords, Sampling):
    """The metric that is compared between periods or arms, and its cases."""

    metric: Annotated[
        str,
        Help("avg(X), sum(X), count(*), count(DISTINCT X), or one over another.", "METRIC", required=True),
    ] = ""
    group_by: Annotated[
        str | None, Help("Take the rows that agree on this column as one case.", "COLUMN")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.metric, str):
            raise SqlmineError("The metric must be text.")

    def stored(self) -> dict[str, Any]:
        # The metric is stored as the target.
        return {name: value for name, value in self.changed().items() if name != "metric"}


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(Comparing):
    """The options of `experiment`."""

    metric: Annotated[str, Help("avg(X), or a ratio such as sum(X)/sum(Y).", "METRIC", required=True)] = ""
    arm: Annotated[str, Help("The column that says which arm a row is in.", "COLUMN", required=True)] = ""
    control: Annotated[
        str | float | bool, Help("The arm with which the others are compared.", "VALUE", required=True)
    ] = ""


@dataclass(frozen=True, kw_only=True)
class DiffOptions(Comparing):
    """The options of `diff`."""

    before: Annotated[str, Help("The rows to compare with.", "CONDITION", required=True)] = ""
    after: Annotated[str, Help("The rows whose metric is to be explained.", "CONDITION", required=True)] = ""
    by: Annotated[Names, Help("Break the change down by these columns.", "COLUMNS")] = ()


@dataclass(frozen=True, kw_only=True)
class SegmentsOptions(ProfileOptions, WeighingRows, Validating):
    """The options of `segments`."""

    metric: Annotated[
        str | None, Help("In place of a target: sum(X), avg(X) or sum(X)/sum(Y).", "METRIC")
    ] = None
    lowest: Annotated[bool, Help("Find where it is low, or where a sum is lost.")] = False
    top: Annotated[int, Help("The most segments; of many classes, one for each.  [default: 5]", "N")] = 5
    max_tests: Annotated[int, Help("The most columns that a segment tests.  [default: 3]", "N")] = 3
    positive: Annotated[str | float | bool | None, POSITIVE] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("top", self.top, 1, MAX_SEGMENTS)
        require_whole("max_tests", self.max_tests, 1, MAX_SEGMENT_TESTS)
        if not isinstance(self.metric, str | None):
            raise SqlmineError("The metric must be text.")
        if self.metric is not None and (refused := self.changed().keys() & {"horizon", "positive"}):
            raise SqlmineError(
                Message(
                    "{refused} goes with {option.target}, not {option.metric}.",
                    refused=Message.option(min(refused)),
                )
            )

    def stored(self) -> dict[str, Any]:
        # The metric is stored as the target.
        return {name: value for name, value in self.changed().items() if name != "metric"}


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    """The options of `predict` and `scored`."""

    keep: Annotated[Names | None, Help("Give only these columns beside the answers.", "COLUMNS")] = None
    allow_drift: Annotated[bool, Help("Go on even if a column looks broken.")] = False
    positive: Annotated[
        str | float | bool | None,
        Help("The class whose probability is given.  [default: the model's]", "CLASS"),
    ] = None
    explain: Annotated[bool, Help("Add each row's rule in words, as the column reason.")] = False
    as_of: Annotated[str | None, AS_OF] = None
    top: Annotated[int | None, Help("Give only the N highest rows, ranked and with their reasons.", "N")] = (
        None
    )
    value: Annotated[str | None, Help("With --top: rank by the probability times this.", "COLUMN")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("top", self.top, 1)
        if self.value and not self.top:
            raise SqlmineError(Message("{option.value} goes with {option.top}."))


def require_method(options: RulesOptions | SelectOptions, methods: Sequence[str], *names: str) -> None:
    """Refuse the options called `names`, unless their `method` is one of `methods`."""
    for name in names:
        if name in options.changed() and options.method not in methods:
            raise SqlmineError(
                Message(
                    "{refused} goes with {option.method} {methods}.",
                    refused=Message.option(name),
                    methods=" or ".join(methods),
                )
            )


def require_share(option: str, value: object) -> None:
    """Refuse a given value that is not a number from 0 to below 1."""
    if value is not None and not (isinstance(value, int | float) and 0 <= value < 1):
        raise SqlmineError(
            Message(
                "{refused} takes a share from 0 to below 1, such as 0.01, not {value!r}.",
                refused=Message.option(option),
                value=value,
            )
        )


def require_whole(option: str, value: object, least: int, most: float = math.inf) -> None:
    """Refuse a given value that is not a whole number from `least` to `most`."""
    if value is not None and not (isinstance(value, int) and least <= value <= most):
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise SqlmineError(
            Message(
                "{refused} takes a whole number {bounds}, not {value!r}.",
                refused=Message.option(option),
                bounds=bounds,
                value=value,
            )
        )


def _as_json(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): float(number) for key, number in value.items()}
    if isinstance(value, Iterable):
        return list(value)
    return value.path if isinstance(value, KeptFile) else value
