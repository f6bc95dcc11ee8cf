"""The few groups of rows in which a class gathers: the short answer that a tree or a rule set gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.results.conditions import Condition
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.rules import Outcome, visits
from sqlmine.results.scores import Verdict

MOST_SEGMENTS = 4
PER_CONDITION = 0.97
"""A segment's merit is multiplied by this for each condition, since each is more to read."""
LEAST_SHARE = 0.03
"""A segment with under this share of the best one's merit is left out."""


@dataclass(frozen=True)
class Segment:
    conditions: tuple[Condition, ...]
    outcome: Outcome
    rule: int | None
    """None for an inner node of a tree."""
    label: int
    """The class that gathers in it."""
    excess: float
    """Its rows of that class, beyond those that the average rate would give."""

    @property
    def merit(self) -> float:
        """Its part of the between-group sum of squares. The excess alone would favour large, mixed ones."""
        if self.excess <= 1e-9:
            return 0.0
        return self.excess**2 / self.outcome.weight * PER_CONDITION ** len(self.conditions)


def segments(model: Predictor) -> list[Segment]:
    """They share no rows, and the greatest excess is first. There are none if the model only guesses."""
    if model.validation and model.validation.verdict is Verdict.GUESSES:
        return []
    if isinstance(model, Tree):
        chosen = _best_nodes(model, MOST_SEGMENTS)
    else:
        rules = (_segment(model, rule.conditions, rule.outcome, rule.number) for rule in model.rules)
        chosen = sorted(rules, key=lambda one: -one.merit)[:MOST_SEGMENTS]
    least = LEAST_SHARE * max((one.merit for one in chosen), default=0)
    return sorted((one for one in chosen if one.merit > least), key=lambda one: -one.excess)


def _segment(
    model: Predictor, conditions: tuple[Condition, ...], outcome: Outcome, rule: int | None
) -> Segment:
    labels = range(len(model.classes)) if model.positive is None else [model.positive]
    excess = {label: outcome.weights[label] - model.class_shares[label] * outcome.weight for label in labels}
    label = max(excess, key=excess.__getitem__)
    return Segment(conditions, outcome, rule, label, excess[label])


def _best_nodes(model: Tree, most: int) -> list[Segment]:
    """The nodes, none below another, with the greatest total merit. By dynamic programming."""
    # For each node, the best choice of at most 0, 1, ... `most` of the nodes below it.
    below: dict[int | None, list[list[Segment]]] = {}
    nothing: list[list[Segment]] = [[] for _ in range(most + 1)]
    for visit in reversed(list(visits(model.tree))):
        own = [_segment(model, visit.conditions, visit.node.outcome, visit.rule)]
        best = [[], *(max(own, parts, key=_merit) for parts in below.pop(visit.number, nothing)[1:])]
        siblings = below.get(visit.parent, nothing)
        below[visit.parent] = [
            max((best[taken] + siblings[size - taken] for taken in range(size + 1)), key=_merit)
            for size in range(most + 1)
        ]
    return below[None][most]


def _merit(chosen: Sequence[Segment]) -> float:
    return sum(one.merit for one in chosen)
