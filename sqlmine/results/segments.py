"""The few groups of rows in which a class gathers: the short answer that a tree or a rule set gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.results.conditions import Condition
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.rules import Outcome, visits
from sqlmine.results.scorecards import Scorecard
from sqlmine.results.scores import Verdict

MOST_SEGMENTS = 4
MOST_CLASSES = 8
"""Where no class is singled out, there may be as many segments as classes, up to this."""
PER_CONDITION = 0.97
"""A segment's merit is multiplied by this for each condition, since each is more to read."""
LEAST_SHARE = 0.03
"""A segment with under this share of the best one's merit is left out."""


@dataclass(frozen=True)
class Segment:
    conditions: tuple[Condition, ...]
    outcome: Outcome
    label: int
    """The class that gathers in it; 0 for an amount."""
    excess: float
    """Its rows of that class, beyond those that the average rate would give. Likewise an amount's total."""
    rules: range
    """The numbers of the rules that it is made of."""

    @property
    def rule(self) -> int | None:
        """None for an inner node of a tree."""
        return None if self.rules[1:] else self.rules[0]

    @property
    def merit(self) -> float:
        """Its part of the between-group sum of squares. The excess alone would favour large, mixed ones."""
        if not self.outcome.weight or (self.excess <= 1e-9 and self.outcome.mean is None):
            return 0.0
        return self.excess**2 / self.outcome.weight * PER_CONDITION ** len(self.conditions)


def segments(model: Predictor) -> list[Segment]:
    """They share no rows, and the greatest excess is first. None for a scorecard, or for mere guesses."""
    if isinstance(model, Scorecard) or (model.validation and model.validation.verdict is Verdict.GUESSES):
        return []
    of_interest = len(model.classes) if model.positive is None else 1
    most = max(MOST_SEGMENTS, min(of_interest, MOST_CLASSES))
    if isinstance(model, Tree):
        chosen = _best_nodes(model, most)
    else:
        rules = (
            _segment(model, rule.conditions, rule.outcome, range(rule.number, rule.number + 1))
            for rule in model.rules
        )
        chosen = sorted(rules, key=lambda one: -one.merit)[:most]
    least = LEAST_SHARE * max((one.merit for one in chosen), default=0)
    return sorted(
        (one for one in chosen if one.merit > least and one.outcome.support < model.whole.support),
        key=lambda one: -one.excess,
    )


def _segment(model: Predictor, conditions: tuple[Condition, ...], outcome: Outcome, rules: range) -> Segment:
    labels = range(len(outcome.rows)) if model.positive is None else [model.positive]
    excess = {label: (outcome.rate(label) - model.whole.rate(label)) * outcome.weight for label in labels}
    label = max(excess, key=excess.__getitem__)
    return Segment(conditions, outcome, label, excess[label], rules)


def remainder(model: Predictor, chosen: Sequence[Segment]) -> Outcome | None:
    """The rows that are in none of the segments."""
    others = [rule.outcome for rule in model.rules if not any(rule.number in one.rules for one in chosen)]
    return Outcome.total(0, others) if any(one.weight for one in others) else None


def _best_nodes(model: Tree, most: int) -> list[Segment]:
    """The nodes, none below another, with the greatest total merit. By dynamic programming."""
    # For each node, the best choice of at most 0, 1, ... `most` of the nodes below it.
    below: dict[int | None, list[list[Segment]]] = {}
    first = 0
    last: dict[int | None, int] = {}
    nothing: list[list[Segment]] = [[] for _ in range(most + 1)]
    for visit in reversed(list(visits(model.tree))):
        # Going backwards, the last leaf that was met is a node's first.
        first, last[visit.number] = visit.rule or first, visit.rule or last[visit.number]
        last.setdefault(visit.parent, last[visit.number])
        own = [_segment(model, visit.conditions, visit.node.outcome, range(first, last[visit.number] + 1))]
        best = [[], *(max(own, parts, key=_merit) for parts in below.pop(visit.number, nothing)[1:])]
        siblings = below.get(visit.parent, nothing)
        below[visit.parent] = [
            max((best[taken] + siblings[size - taken] for taken in range(size + 1)), key=_merit)
            for size in range(most + 1)
        ]
    return below[None][most]


def _merit(chosen: Sequence[Segment]) -> float:
    return sum(one.merit for one in chosen)
