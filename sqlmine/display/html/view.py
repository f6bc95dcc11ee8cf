"""What the page says about a model, worked out so that the templates only lay it out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from sqlmine.display.findings import measure_name
from sqlmine.display.rules import VALUES_SHOWN
from sqlmine.display.scores import MATRIX_CLASSES, VERDICTS, known_value_lines
from sqlmine.engines import Dialect
from sqlmine.profile.roles import ColumnRole
from sqlmine.results.columns import Scale
from sqlmine.results.models import Model
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.rules import Outcome, Rule, visits

KINDS = {
    "tree": "Decision tree",
    "rules": "Rule set",
    "selection": "Column selection",
    "profile": "Profile",
    "dependencies": "Dependencies",
    "terms": "Word scale",
}
COLOURS = ("#5b8fc4", "#e0761f", "#2f9e78", "#c66a9f", "#d9b310", "#7a62c9", "#49bfd1", "#8c6239")
OTHER_COLOUR = "#aab2bd"
LINES_UNFOLDED = 30
"""At first, a tree shows as many whole levels as fit in this many lines."""


@dataclass(frozen=True)
class Branch:
    """A line of the drawn tree. The lines are a flat list, so that no depth can exhaust the stack."""

    words: str
    outcome: Outcome
    depth: int
    rule: int | None
    is_unfolded: bool
    ends: int
    """How many of the branches above it end with this line."""


@dataclass(frozen=True)
class View:
    model: Model
    dialect: Dialect

    @property
    def kind(self) -> str:
        return KINDS[self.model.kind]

    @property
    def verdict(self) -> tuple[str, str]:
        """A sentence and its colour."""
        assert self.model.validation is not None
        return VERDICTS[self.model.validation.verdict]

    @property
    def caveats(self) -> list[str]:
        return list(known_value_lines(self.model))

    @property
    def fits_matrix(self) -> bool:
        assert self.model.validation is not None
        return len(self.model.validation.confusion.classes) <= MATRIX_CLASSES

    def commonest_mistake(self, label: int) -> tuple[str, float] | None:
        """The class that the rows of a class are most often taken for, and how many are."""
        assert self.model.validation is not None
        confusion = self.model.validation.confusion
        mistakes = {other: rows for other, rows in enumerate(confusion.cells[label]) if other != label}
        worst = max(mistakes, key=mistakes.__getitem__)
        return (confusion.classes[worst], mistakes[worst]) if mistakes[worst] else None

    @property
    def important(self) -> list[ColumnRole]:
        ranked = sorted(self.model.columns, key=lambda column: -(column.importance or 0))
        return [column for column in ranked if column.importance]

    def dropped(self) -> Iterator[tuple[list[str], str]]:
        """The columns that were left out, grouped by reason."""
        by_reason: dict[str, list[str]] = {}
        for column in self.model.columns:
            if not column.used and column.name != self.model.target:
                by_reason.setdefault(column.reason, []).append(column.name)
        return ((names, reason) for reason, names in by_reason.items())

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """With only the terms that occur in the table. Some algorithms place none."""
        return {
            column: replace(scale, terms=seen)
            for column, scale in self.model.scales.items()
            if (seen := tuple(placed for placed in scale.terms if placed.term.rows))
        }

    @property
    def measure(self) -> str:
        return measure_name(self.model)


@dataclass(frozen=True)
class PredictorView(View):
    model: Predictor

    @cached_property
    def risk(self) -> int | None:
        """The class whose rate the rules are read for, if they are not read for their predictions."""
        return self.model.rarest_class if self.model.shows_risk else None

    def class_shown(self, outcome: Outcome) -> int:
        return outcome.prediction if self.risk is None else self.risk

    def sql(self, rule: Rule) -> str:
        return self.model.condition_sql(rule.conditions, self.dialect)

    @cached_property
    def colours(self) -> dict[int, str]:
        """By class, for the commonest ones: more colours could not be told apart."""
        shares = self.model.class_shares
        return dict(zip(sorted(range(len(shares)), key=lambda label: -shares[label]), COLOURS, strict=False))

    def colour(self, label: int | None) -> str:
        return OTHER_COLOUR if label is None else self.colours.get(label, OTHER_COLOUR)

    def segments(self, outcome: Outcome) -> list[tuple[int | None, float]]:
        """The classes and shares of a class bar. None stands for all the classes without a colour."""
        others = sum(outcome.weights[label] for label in self._uncoloured)
        weights = [*((label, outcome.weights[label]) for label in self.colours), (None, others)]
        return [(label, weight / sum(outcome.weights)) for label, weight in weights if weight]

    @cached_property
    def _uncoloured(self) -> list[int]:
        return [label for label in range(len(self.model.classes)) if label not in self.colours]

    @cached_property
    def branches(self) -> list[Branch]:
        assert isinstance(self.model, Tree)
        nodes = list(visits(self.model.tree))
        lines_down_to = accumulate(Counter(visit.depth for visit in nodes).values())
        deepest_shown = max(1, sum(lines <= LINES_UNFOLDED for lines in lines_down_to) - 1)
        next_depths = [*(visit.depth for visit in nodes[1:]), 0]
        return [
            Branch(
                words=self.model.in_words(visit.path[-1:], VALUES_SHOWN) if visit.path else "All rows",
                outcome=visit.node.outcome,
                depth=visit.depth,
                rule=visit.rule,
                is_unfolded=visit.depth < deepest_shown,
                ends=max(0, visit.depth - next_depth),
            )
            for visit, next_depth in zip(nodes, next_depths, strict=True)
        ]
