"""What a search explains, and what a model predicts."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic

from sqlmine.base.values import ValueType
from sqlmine.columns.clustering import Clustering
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import Summary
from sqlmine.columns.targets import TargetProfile
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.sums import Target
from sqlmine.data.tally import LabelledRows, Tally
from sqlmine.engines import Dialect
from sqlmine.objectives.contrasts import Contrast
from sqlmine.objectives.criteria import Criterion
from sqlmine.objectives.outcomes import Outcome
from sqlmine.objectives.performance import AnOutcome, Performance
from sqlmine.objectives.scores import Validation
from sqlmine.source.sampling import Emphasis
from sqlmine.source.snapshot import Field, Snapshot


@dataclass(frozen=True)
class Objective:
    """How a kind of target is sampled, profiled, coded and summed.

    This base class serves a verb that only compares values, whose target may be any column, or none.
    """

    def emphasis(self, population: Snapshot) -> Emphasis:
        """The rows that a sample of the population should favour."""
        return Emphasis()

    def profiled(self, target: Summary, snapshot: Snapshot) -> tuple[Snapshot, TargetProfile | None]:
        """Check and measure the target. The snapshot gets any field that this needs."""
        return snapshot, None

    def settled(self, target: Summary, profile: TargetProfile | None) -> "Objective":
        """The objective, with all that the target's values say of it."""
        return self

    def require_applicable(self, options: Collection[str], target: str) -> None:
        """Refuse any of the given options that means nothing for such a target."""

    def coded(self, roles: ColumnRoles, encodings: Encodings) -> Encodings:
        """Add the codes that its sums are made of."""
        return encodings

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that a tally expects. Here all rows have one."""
        return ("0",)

    def label(self, rows: LabelledRows) -> Field:
        """What a tally parts the rows by. It is NULL for a row without a target."""
        sql = f"CASE WHEN {rows.target.sql} IS NOT NULL THEN 0 END"
        return replace(rows.target, type=ValueType.INTEGER, sql=sql)

    def known_label(self, text: str) -> str:
        """The spelling that a label has among `labels`, if it is one of them."""
        return text

    def terms(self, rows: LabelledRows) -> Mapping[str, str]:
        """By name, the SQL of what a tally sums besides the rows and their weights."""
        return {}


class Predicted(Objective, ABC, Generic[AnOutcome]):
    """An objective that a model can predict: also what its parts estimate and answer, and the scores."""

    name: ClassVar[str]
    """What the stored tables call it."""
    answer_names: ClassVar[tuple[str, ...]]
    """The columns that a tree or a rule set adds to each row that it scores."""
    is_two_sided: ClassVar[bool]
    """Whether rows with a low rate are as notable as those with a high one."""
    performance: ClassVar[type[Performance[Any]]]
    """What judges a model on new rows."""
    numerator_term: ClassVar[str]
    """The term of a tally that gives a label's rate or mean, when it is divided by the weight."""

    @abstractmethod
    def target(self, dataset: Dataset) -> Target:
        """What a search sums over the coded rows."""

    @abstractmethod
    def criterion(self, class_weights: ClassWeights) -> Criterion:
        """How a search judges those sums."""

    @abstractmethod
    def contrasts(self, dataset: Dataset, labels: Sequence[int]) -> tuple[Target, list[Contrast]]:
        """What a search for segments sums and, for each of some labels, how rows are high in it."""

    def clusterings(self, dataset: Dataset, clusterings: Sequence[Clustering]) -> Sequence[Clustering]:
        """The same groupings, with the intraclass correlation of what its contrasts sum."""
        return clusterings

    def class_name(self, label: int) -> str | None:
        """The class that a label stands for; None if there are no classes."""
        return None

    def recounted(self, outcomes: Sequence[AnOutcome], tally: Tally, scale: float) -> Sequence[AnOutcome]:
        """The outcomes as a tally of all the rows has them. `scale` turns weights into rows."""
        return outcomes

    @abstractmethod
    def label_of_interest(self, outcomes: Sequence[AnOutcome], validation: Validation | None) -> int | None:
        """The label that a report is about if the user names none. None if no label stands out."""

    @abstractmethod
    def class_named(self, typed: object, model_name: str | None) -> str:
        """The class that a user means. It is an error if there is none."""

    @abstractmethod
    def prediction_text(self, outcome: AnOutcome) -> str:
        """What is predicted, spelled exactly."""

    @abstractmethod
    def prediction_sql(self, outcome: AnOutcome, dialect: Dialect) -> str:
        """What is predicted, as a literal."""

    @abstractmethod
    def answers(self, outcomes: Sequence[AnOutcome], rule: str, label: int, dialect: Dialect) -> list[str]:
        """The SQL of each of the `answer_names`, from that of a row's `rule`. `label` is the one to score."""

    def error_terms(
        self, rows: LabelledRows, answers: Mapping[str, str], whole: Outcome
    ) -> Mapping[str, str]:
        """What else a tally of new rows must sum for its `performance`, given the SQL of their answers."""
        return {}
