"""A model's own rules as its segments, for a class whose segments were not sought or not stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlmine.model.rules import Rule
from sqlmine.model.segments import FIRST_SCREEN_SEGMENTS, Overview, Segment, Statistic
from sqlmine.model.structure import Structure
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import Outcome, pooled


def leading_rules(structure: Structure, objective: Predicted[Any], labels: Sequence[int]) -> Overview:
    """An overview of the rules that have most at stake, for each of some labels."""

    def of_outcome(outcome: Outcome, label: int) -> Segment:
        figures = outcome.support, outcome.rate(label) * outcome.weight, outcome.weight, outcome.summed
        return Segment((), objective.class_name(label), *figures)

    def of_rule(rule: Rule, label: int) -> Segment:
        follows_rules = bool(structure.earlier_rules(rule.number))
        figures = of_outcome(rule.outcome, label)
        return replace(figures, conditions=rule.conditions, rule=rule.number, follows_rules=follows_rules)

    wholes = [of_outcome(pooled(structure.outcomes), label) for label in labels]
    overview = Overview(Statistic.of(wholes[0].class_name), tuple(wholes), (), ())
    each = max(FIRST_SCREEN_SEGMENTS // len(labels), 1)
    leading: list[Segment] = []
    for label, whole in zip(labels, wholes, strict=True):
        rules = (of_rule(rule, label) for rule in structure.telling_rules)
        notable = [rule for rule in rules if objective.is_two_sided or rule.excess(whole) > 0]
        leading += sorted(notable, key=overview.stake, reverse=True)[:each]
    return replace(overview, segments=tuple(sorted(leading, key=overview.stake, reverse=True)))
