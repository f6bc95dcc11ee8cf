"""The few groups of rows in which the target stands out: the short answer of a tree or a rule set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch

from sqlmine.base.significance import GATHERING_STANDARD_ERRORS
from sqlmine.model.conditions import Condition
from sqlmine.model.predictors import Predictor
from sqlmine.model.rules import visits
from sqlmine.model.structure import RuleSet, Structure, Tree
from sqlmine.objectives.outcomes import Outcome, pooled
from sqlmine.objectives.scores import Verdict

MOST_SEGMENTS = 4
MOST_CLASSES = 8
"""Where no class is singled out, this many have segments: the commonest, and the rarest."""
PER_CONDITION = 0.97
"""A segment's merit is multiplied by this for each condition, since each is more to read."""
FEW_ROWS = 30
"""With fewer, a segment's rate is often 20 points too high: see the benchmark of known truth."""
MANY_OF_THE_CASES = 0.1
"""So small a segment of a class is shown only if it has this share of the class."""
LEAST_SHARE = 0.03
"""A segment with under this share of the best one's merit is left out."""


@dataclass(frozen=True)
class Segment:
    """A node or rule in which a class gathers, or an amount is unusually high or low."""

    conditions: tuple[Condition, ...]
    outcome: Outcome
    label: int
    """The class that gathers in it; 0 for an amount."""
    excess: float
    """Its rows of that class, beyond those that the average rate would give. Likewise an amount's total."""
    rules: range
    """The numbers of the rules that it is made of."""
    merit: float
    """Its part of the between-group sum of squares. The excess alone favours large, mixed segments."""

    @property
    def rule(self) -> int | None:
        """The number of its only rule, or None for an inner node of a tree."""
        return None if len(self.rules) > 1 else self.rules[0]


def segments(model: Predictor) -> list[Segment]:
    """The segments worth showing, the greatest excess first.

    Those of a class share no rows. A scorecard has none, nor has a model that only guesses.
    """
    if model.validation and model.validation.verdict is Verdict.GUESSES:
        return []
    if model.positive is not None:
        chosen = _leading(model, model.positive, MOST_SEGMENTS)
    else:
        # Splits for the common classes come first, and cut the rarest one's rows into several groups.
        *common, rarest = classes_shown(model)
        leading = [segment for label in common for segment in _leading(model, label, 1)]
        leading += _leading(model, rarest, max(MOST_SEGMENTS - len(common), 1))
        chosen = list(filter(_is_predicted_or_significant, leading))
    return sorted(chosen, key=lambda segment: -segment.excess)


def classes_shown(model: Predictor) -> list[int]:
    """The classes to report where none is singled out: the commonest first, and the rarest last."""
    labels = sorted(range(len(model.whole.weights)), key=lambda label: -model.whole.weights[label])
    return [*labels[:-1][: MOST_CLASSES - 1], labels[-1]]


def _leading(model: Predictor, label: int, most: int) -> list[Segment]:
    chosen = _best(model.structure, model, label, most)
    least = LEAST_SHARE * max((segment.merit for segment in chosen), default=0)
    return [
        segment
        for segment in chosen
        if segment.merit > least and segment.outcome.support < model.whole.support
    ]


def _is_predicted_or_significant(segment: Segment) -> bool:
    """The splits that other classes call for give any class some excess by chance."""
    expected = segment.outcome.weights[segment.label] - segment.excess
    is_predicted = segment.outcome.stands_for(segment.label)
    return is_predicted or segment.excess >= GATHERING_STANDARD_ERRORS * math.sqrt(expected + 1)


def _segment(
    model: Predictor, label: int, conditions: tuple[Condition, ...], outcome: Outcome, rules: range
) -> Segment:
    excess = (outcome.rate(label) - model.whole.rate(label)) * outcome.weight
    merit = 0.0
    is_notable = (
        outcome.support >= FEW_ROWS
        or outcome.weights[label] >= MANY_OF_THE_CASES * model.whole.weights[label]
    )
    if outcome.weight and (model.objective.is_two_sided or (excess > 1e-9 and is_notable)):
        merit = excess**2 / outcome.weight * PER_CONDITION ** len(conditions)
    return Segment(conditions, outcome, label, excess, rules, merit)


def remainder(model: Predictor, chosen: Sequence[Segment]) -> Outcome | None:
    """The rows that are in none of the segments."""
    others = [
        rule.outcome for rule in model.rules if not any(rule.number in segment.rules for segment in chosen)
    ]
    return pooled(others) if any(outcome.weight for outcome in others) else None


@singledispatch
def _best(structure: Structure, model: Predictor, label: int, most: int) -> list[Segment]:
    """At most so many groups of rows, with the greatest merit. Only a partition has any."""
    return []


@_best.register
def _best_rules(structure: RuleSet, model: Predictor, label: int, most: int) -> list[Segment]:
    rules = (
        _segment(model, label, rule.conditions, rule.outcome, range(rule.number, rule.number + 1))
        for rule in structure.rules
    )
    return sorted(rules, key=lambda segment: -segment.merit)[:most]


@_best.register
def _best_nodes(structure: Tree, model: Predictor, label: int, most: int) -> list[Segment]:
    """The nodes, none below another, with the greatest total merit. By dynamic programming."""
    # For each node, the best choice of at most 0, 1, ... `most` of the nodes below it.
    below: dict[int | None, list[list[Segment]]] = {}
    first_rule = 0
    last_rule: dict[int | None, int] = {}
    nothing: list[list[Segment]] = [[] for _ in range(most + 1)]
    for visit in reversed(list(visits(structure.root))):
        # Going backwards, the last leaf that was met is a node's first.
        if visit.rule:
            first_rule = last_rule[visit.number] = visit.rule
        last_rule.setdefault(visit.parent, last_rule[visit.number])
        rules = range(first_rule, last_rule[visit.number] + 1)
        node_alone = [_segment(model, label, visit.conditions, visit.node.outcome, rules)]
        best = [[], *(max(node_alone, parts, key=_merit) for parts in below.pop(visit.number, nothing)[1:])]
        siblings = below.get(visit.parent, nothing)
        below[visit.parent] = [
            max((best[taken] + siblings[size - taken] for taken in range(size + 1)), key=_merit)
            for size in range(most + 1)
        ]
    return below[None][most]


def _merit(chosen: Sequence[Segment]) -> float:
    return sum(segment.merit for segment in chosen)
