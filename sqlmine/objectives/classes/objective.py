"""The objective of telling classes apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sqlmine.base import naming
from sqlmine.base.errors import find_name
from sqlmine.base.values import ValueType
from sqlmine.columns.summaries import Summary
from sqlmine.columns.targets import TargetProfile, profile_classes
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset
from sqlmine.data.sums import Key, Target
from sqlmine.data.tally import WEIGHT, LabelledRows
from sqlmine.engines import Dialect
from sqlmine.objectives.classes.criteria import DampedGainRatio
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.objectives.classes.performance import ClassPerformance
from sqlmine.objectives.contrasts import ClassContrast, Contrast
from sqlmine.objectives.criteria import Criterion
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import pooled
from sqlmine.objectives.scores import Validation, Verdict
from sqlmine.source.snapshot import Field, Snapshot

STRAY_ROWS = 10
"""Among many classes, one with fewer rows is more likely a typo than the point."""


@dataclass(frozen=True)
class Classes(Predicted[ClassOutcome]):
    """A target whose values are classes. A part of a model predicts one, and gives each a probability."""

    names: tuple[str, ...] = ()
    type: ValueType = ValueType.TEXT
    """The classes and their type, which are known once it is `settled`."""
    is_stated: bool = field(default=False, compare=False)
    """Whether the user says that the values are classes, whatever they look like."""

    name = "classes"
    answer_names = naming.ANSWERS
    is_two_sided = False
    performance = ClassPerformance
    numerator_term = WEIGHT

    def profiled(self, target: Summary, snapshot: Snapshot) -> tuple[Snapshot, TargetProfile]:
        return snapshot, profile_classes(target, snapshot, declared_nominal=self.is_stated)

    def settled(self, target: Summary, profile: TargetProfile | None) -> Self:
        return replace(self, names=tuple(value.text for value in target.values), type=target.type)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    def label(self, rows: LabelledRows) -> Field:
        return rows.target

    def known_label(self, text: str) -> str:
        """The model's spelling of a class, since a table may hold 1 where the model learned 1.0."""
        if self.type.is_number and text not in self.names:
            return next((name for name in self.names if float(name) == float(text)), text)
        return text

    def target(self, dataset: Dataset) -> Target:
        return dataset.class_target

    def criterion(self, class_weights: ClassWeights) -> Criterion:
        return DampedGainRatio(class_weights, len(self.names))

    def contrasts(self, dataset: Dataset, labels: Sequence[int]) -> tuple[Target, list[Contrast]]:
        """All other classes are summed as one."""
        classes = dataset.class_target
        places = np.eye(len(labels) + 1, dtype=np.int64)
        arms = " ".join(f"WHEN {label} THEN {place}" for place, label in enumerate(labels))
        key = Key(f"CASE {classes.label.sql} {arms} ELSE {len(labels)} END", range(len(places)))
        return Target(key, classes.terms, classes.unit), [
            ClassContrast(np.column_stack([places.sum(axis=1), places[place]]), label)
            for place, label in enumerate(labels)
        ]

    def class_name(self, label: int) -> str:
        return self.names[label]

    def label_of_interest(
        self, outcomes: Sequence[ClassOutcome], validation: Validation | None
    ) -> int | None:
        """The rarest class, unless the model predicts many."""
        whole = pooled(outcomes)
        rarest = whole.rarest
        always_the_same = len(outcomes) > 1 and len({outcome.prediction for outcome in outcomes}) == 1
        only_ranks = always_the_same or (validation and validation.verdict is Verdict.RANKS)
        is_stray = whole.rows[rarest] < STRAY_ROWS
        return rarest if len(self.names) <= 2 or (only_ranks and not is_stray) else None

    def class_named(self, typed: object, model_name: str | None) -> str:
        return find_name("class", str(typed), self.names)

    def prediction_text(self, outcome: ClassOutcome) -> str:
        return self.names[outcome.prediction]

    def prediction_sql(self, outcome: ClassOutcome, dialect: Dialect) -> str:
        return self.literal(outcome.prediction, dialect)

    def literal(self, label: int, dialect: Dialect) -> str:
        """A class as SQL."""
        return dialect.literal(self.names[label], self.type)

    def as_answer(self, prediction: str, dialect: Dialect) -> str:
        """The SQL of a predicted class, in a type that a table of scores can hold for any later model."""
        return dialect.unbounded_text(prediction) if self.type.is_text else prediction

    def answers(self, outcomes: Sequence[ClassOutcome], rule: str, label: int, dialect: Dialect) -> list[str]:
        prediction = dialect.nth([self.prediction_sql(outcome, dialect) for outcome in outcomes], rule)
        return [
            self.as_answer(prediction, dialect),
            dialect.nth([dialect.double(outcome.confidence) for outcome in outcomes], rule),
            rule,
            dialect.nth([dialect.double(outcome.probabilities[label]) for outcome in outcomes], rule),
        ]
