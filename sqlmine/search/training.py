"""What a learner is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlmine.base.errors import find_name
from sqlmine.columns.clustering import Clustering
from sqlmine.columns.roles import ColumnRoles
from sqlmine.counting.population import Population
from sqlmine.counting.rules import APartition
from sqlmine.data.class_weights import ClassWeights, read_class_weights
from sqlmine.data.dataset import Dataset
from sqlmine.data.plans import FoldPlan
from sqlmine.data.trials import Trial
from sqlmine.data.words.placement import Placements
from sqlmine.model.structure import Structure
from sqlmine.objectives.classes.held_out import with_held_out_lifts
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.classes.scores import ClassValidation, validate_classes
from sqlmine.objectives.objective import Objective, Predicted
from sqlmine.objectives.scores import Validation
from sqlmine.observer import Progress
from sqlmine.search.design_effect import DesignEffect

ClassWeightOption = str | Mapping[Any, float] | None
"""How much each class counts, as the user gives it."""


@dataclass(frozen=True)
class Training:
    """What a method learns from."""

    objective: Objective
    roles: ColumnRoles
    plan: FoldPlan
    dataset: Dataset
    progress: Progress
    positive: str | None = None
    """The class of interest, if one was named."""

    def positive_setting(self, typed: object) -> dict[str, str]:
        """The setting `positive`, as the table spells the class, if there is a class of interest."""
        labels = self.objective.labels
        if typed is not None:
            return {"positive": find_name("class", str(typed), labels)}
        if self.roles.profile.extended.backtest and "true" in labels:
            return {"positive": "true"}  # the target was written to say it, even if most rows meet it
        return {}

    def class_weights(self, option: ClassWeightOption) -> ClassWeights:
        """Read the user's weights for the classes of the target."""
        return read_class_weights(option, self.dataset.classes)

    def tested_classifier(
        self, structure: APartition, trials: Sequence[Trial]
    ) -> tuple[APartition, ClassValidation | None]:
        """A tree or rule set with the lifts to expect on unseen rows, and its scores there."""
        if not structure.columns:  # what the tested models found says nothing about this one
            trials = [trial.as_constant(structure.outcomes[0].prediction) for trial in trials]
        outcomes = with_held_out_lifts(structure.outcomes, trials, self.dataset.unit)
        return structure.with_outcomes(outcomes), validate_classes(
            self.plan, trials, self.dataset, self.positive
        )

    def population(self, classes: Classes) -> Population | None:
        """All rows of the source if the training rows are a sample of them, and otherwise None."""
        all_rows = self.dataset.snapshot.population
        return Population(all_rows, classes, self.progress) if all_rows else None

    @property
    def learned_clusterings(self) -> Sequence[Clustering]:
        """The groupings that discount what is learned."""
        # In a backtest the same rows are scored again, so what sets them apart is worth learning.
        recurs = self.roles.profile.extended.backtest and not self.plan.group_by
        # Periods are left to the test on later rows: a run of them says little, but may be all there is.
        return () if recurs else self.roles.evidence.related.clusterings

    @property
    def design_effect(self) -> DesignEffect:
        """How much less the rows tell than as many independent ones of equal weight."""
        return DesignEffect.of(self.dataset.names, self.learned_clusterings, self.plan.weights_design_effect)


@dataclass(frozen=True)
class Learned:
    """A model that predicts, with all rows counted, and how it was tested."""

    objective: Predicted[Any]
    structure: Structure
    algorithm: str
    placements: Placements
    roles: ColumnRoles
    """The roles, with whatever the learner dropped or measured."""
    validation: Validation | None
    counted_on_all_rows: str
    """The words for what is exact even if a sample was searched."""
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
