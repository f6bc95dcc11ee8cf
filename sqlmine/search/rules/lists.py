"""Ordered rules over codes: tallying the rows that each decides, and decoding them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.counting.population import Population
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.routes import Test, first_match
from sqlmine.data.sums import Key
from sqlmine.data.trials import FoldSums, Part, Trial, fold_sums
from sqlmine.data.words.placement import Placements
from sqlmine.model.conditions import merged
from sqlmine.model.rules import Rule
from sqlmine.model.structure import RuleSet
from sqlmine.objectives.classes.criteria import GainRatio
from sqlmine.search.decoding import Decoder, outcome_of
from sqlmine.search.shrinkage import DEFAULT_STRENGTH, shrunk


@dataclass(frozen=True)
class CodedRule:
    """A rule over codes: the tests that a row must pass, and the place of the class that it predicts."""

    tests: Sequence[Test]
    """Of two on one feature and side, the later is the tighter."""
    prediction: int


@dataclass(frozen=True)
class RuleList:
    """Ordered rules, of which the first that matches decides. The last takes whatever is left."""

    rules: Sequence[CodedRule]
    placements: Placements
    strength: float = DEFAULT_STRENGTH
    """How strongly its probabilities are shrunk."""
    notes: Sequence[str] = ()

    def key(self, dataset: Dataset) -> Key:
        """The key that gives the place of the rule that decides a row."""
        return first_match(dataset, [rule.tests for rule in self.rules[:-1]])

    def trial(self, dataset: Dataset, split: FoldSplit) -> Trial:
        """Sum the training and test rows that each rule decides."""
        by_rule = fold_sums(dataset, self.key(dataset), split.rows, split.is_test, dataset.class_target)
        parts = [Part(rule.prediction, by_rule[place]) for place, rule in enumerate(self.rules)]
        cases = (
            np.array([part.fold_sums.train_cases for part in parts])
            * dataset.capped(dataset.class_target).unit
        )
        cases = cases * dataset.expansion / np.max(dataset.expansion)
        tested = Counter(dataset.names[route.feature] for rule in self.rules for route, _ in rule.tests)
        return Trial(
            parts,
            self._probabilities(cases),
            {name: count / tested.total() for name, count in tested.items()},
        )

    def decode(self, dataset: Dataset, population: Population | None, class_weights: ClassWeights) -> RuleSet:
        """The rules over the source's own values, with the counts of all rows.

        After a sample, those counts also decide what each rule predicts.
        """
        decoder = Decoder(dataset, self.placements, [route for rule in self.rules for route, _ in rule.tests])
        conditions = [
            merged(replace(decoder.condition(*test), remaining=()) for test in rule.tests)
            for rule in self.rules
        ]
        whole = self.trial(dataset, FoldSplit.ALL)
        unit = dataset.unit
        if population:
            whole = self._recounted(whole, population.rule_counts(conditions), class_weights)
            unit = 1.0
        by_rule = zip(whole.parts, whole.probabilities.tolist(), strict=True)
        outcomes = [outcome_of(part, rates, unit) for part, rates in by_rule]
        numbered = enumerate(zip(conditions, outcomes, strict=True), 1)
        return RuleSet(tuple(Rule(number, tests, outcome) for number, (tests, outcome) in numbered))

    def _recounted(self, trial: Trial, counts: Integers, class_weights: ClassWeights) -> Trial:
        weights = class_weights(counts.sum(axis=0).astype(np.float64))
        probabilities = self._probabilities(counts.astype(np.float64))
        parts = map(Part, (probabilities * weights).argmax(axis=1).tolist(), map(FoldSums.of_counts, counts))
        return replace(trial, parts=list(parts), probabilities=probabilities)

    def _probabilities(self, rows: Floats) -> Floats:
        return rule_probabilities(rows, np.array([self.strength]))[:, 0].round(12)


def rule_probabilities(rows: Floats, strengths: Floats) -> Floats:
    """Shape (rules, strengths, classes). The rates of each rule's `rows`, shrunk towards those of all."""
    criterion = GainRatio(np.ones_like)
    overall = criterion.estimates(rows.sum(axis=0, keepdims=True))
    return shrunk(criterion, overall, rows, rows.sum(axis=1), strengths)
