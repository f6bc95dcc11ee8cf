"""From the user's options to a `TreeLearner`."""

from dataclasses import dataclass
from typing import Any

from sqlmine.base.limits import MAX_DEPTH, MOST_TERMS
from sqlmine.objectives.objective import Predicted
from sqlmine.search.training import ClassWeightOption, Training
from sqlmine.search.tree.algorithms import ALGORITHMS
from sqlmine.search.tree.grower import TreeLearner, TreeLimits


@dataclass(frozen=True, kw_only=True)
class TreeSettings:
    """The options that decide how a tree grows."""

    algorithm: str = "auto"
    class_weight: ClassWeightOption = None
    many_values: int | None = None
    min_leaf: int | None = None
    max_depth: int = MAX_DEPTH
    max_leaves: int | None = None
    most_terms: int = MOST_TERMS

    def learner(self, training: Training, objective: Predicted[Any]) -> TreeLearner:
        """Set up the learner of trees for an objective."""
        algorithm = ALGORITHMS[self.algorithm]
        criterion = (algorithm.criterion or objective.criterion)(training.class_weights(self.class_weight))
        many_values = self.many_values or training.roles.many_values
        limits = TreeLimits(many_values, self.min_leaf, self.max_depth, self.max_leaves, self.most_terms)
        effect = None if algorithm.is_published else training.design_effect
        target = objective.target(training.dataset)
        return TreeLearner(algorithm, target, criterion, limits, effect, training.progress)

    def ignored_words(self, training: Training) -> list[str]:
        """A note for each column whose words the algorithm cannot place."""
        mixed = training.roles.profile.mixed if ALGORITHMS[self.algorithm].words is None else {}
        return [
            f"This algorithm counts the words in {name} as missing. The default places them."
            for name in dict.fromkeys(training.dataset.names)
            if name in mixed and mixed[name].numbers.present and mixed[name].terms
        ]
