"""What the page says about a model, worked out so that the templates only lay it out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from sqlmine.base.stats import TOP_SHARE
from sqlmine.columns.scales import Scale
from sqlmine.display import rules
from sqlmine.display.changes import waterfall
from sqlmine.display.classes import class_name, rated_class
from sqlmine.display.document import Section
from sqlmine.display.figures import Figure, Figures
from sqlmine.display.html.charts import LineChart, axis
from sqlmine.display.html.effects import calibration_chart, effect_charts
from sqlmine.display.outline import OutlineBranch, outline
from sqlmine.display.report import answer, details
from sqlmine.display.selection import measure_name
from sqlmine.engines import Dialect
from sqlmine.model.diffs import Diff
from sqlmine.model.models import Model
from sqlmine.model.predictors import Predictor, Tree
from sqlmine.model.rules import Outcome, Rule
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.scores import Validation, Verdict
from sqlmine.model.selection import Selection

KINDS = {
    "tree": "Decision tree",
    "rules": "Rule set",
    "scorecard": "Scorecard",
    "selection": "Column selection",
    "profile": "Profile",
    "dependencies": "Dependencies",
    "terms": "Word scale",
    "diff": "Change in a metric",
}
COLOURS = ("#5b8fc4", "#e0761f", "#2f9e78", "#c66a9f", "#d9b310", "#7a62c9", "#49bfd1", "#8c6239")
OTHER_COLOUR = "#aab2bd"
DRAWN_APART = ("tree", "rules", "words")
"""The terminal's sections for which the page has richer ones."""


@dataclass(frozen=True)
class View:
    """What the page shows of any result. The templates read its attributes by name."""

    model: Model
    dialect: Dialect

    @property
    def kind(self) -> str:
        """The kind of result, as the page's title names it."""
        return KINDS[self.model.kind]

    @cached_property
    def answer(self) -> Section:
        """The section that heads the page."""
        return answer(self.model, full=True)

    def sections(self) -> Iterator[Section]:
        """The sections of detail, but for those that have templates of their own."""
        if isinstance(self.model, Diff):
            yield waterfall(self.model)
        yield from (section for section in details(self.model, full=True) if section.id not in DRAWN_APART)

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """The scales, with only the terms that occur in the table. Some algorithms place none."""
        scales = {}
        for column, scale in self.model.scales.items():
            seen = tuple(placed for placed in scale.terms if placed.term.rows)
            if seen:
                scales[column] = replace(scale, terms=seen)
        return scales

    def charts(self, section: Section) -> list[LineChart]:
        """The charts that go under a section."""
        if isinstance(self.model, Scorecard) and section.id == "card":
            return list(effect_charts(self.model))
        if isinstance(self.model, Scorecard) and section.id == "bands":
            return [calibration_chart(self.model)]
        return [self.selection_chart] if section.id == "selection" else []

    @property
    def selection_chart(self) -> LineChart:
        """A chart of the accuracy at each step or, if no wrapper ran, of the method's measure."""
        assert isinstance(self.model, Selection)
        steps = list(enumerate(self.model.steps, 1))
        tried = [(size, step.accuracy) for size, step in steps if step.accuracy is not None]
        line = tried or [(size, step.score) for size, step in steps]
        return LineChart(
            "Number of columns (a dot adds a selected one)",
            "Accuracy" if tried else measure_name(self.model),
            axis([0, len(steps)], least_step=1),
            axis([score for _, score in line], least_step=0.001 if tried else 0),
            line,
            marks=[(size, score) for size, score in line if self.model.steps[size - 1].selected],
            shares="y" if tried else "",
        )


@dataclass(frozen=True)
class PredictorView(View):
    """What the page also shows of a model that predicts."""

    model: Predictor

    def class_name(self, label: int) -> str:
        """The name by which a reader knows a class."""
        return class_name(self.model, self.model.classes[label])

    @cached_property
    def figures(self) -> Figures:
        """The figures that stand beside the branches and rules."""
        return Figures.for_(self.model)

    def tree_figures(self, outcome: Outcome) -> list[Figure]:
        """The figures beside a branch: the rows, the rate or the mean, and any total."""
        return [*self.figures.of(outcome)[:2], *self.figures.summed(outcome)]

    def height(self, outcome: Outcome) -> float:
        """Where a mean lies, from 0 to 1, in the range of zero and the leaves' means."""
        low, high = self._range_of_means
        return (outcome.rate(0) - low) / (high - low or 1)

    @cached_property
    def _range_of_means(self) -> tuple[float, float]:
        means = [0.0, *(rule.outcome.rate(0) for rule in self.model.rules)]
        return min(means), max(means)

    @property
    def rated_class(self) -> str:
        """The words for the class whose rate stands beside each rule."""
        return rated_class(self.model)

    def sql(self, rule: Rule) -> str:
        """The SQL of a rule's own conditions, in the page's dialect."""
        return self.model.condition_sql(rule.conditions, self.dialect)

    @cached_property
    def gains(self) -> LineChart | None:
        """The cases that are found, going down the rules from the highest risk. None if it ranks nothing."""
        if self.model.is_amount:
            return None
        model = self.model
        label = model.scored_class
        validation = model.validation
        cases = model.whole.weights[label]
        if len(model.rules) <= 1 or not cases or (validation and validation.verdict is Verdict.GUESSES):
            return None
        ranked = sorted(
            (rule.outcome for rule in model.rules), key=lambda outcome: -outcome.probabilities[label]
        )
        row_shares = accumulate((outcome.weight / model.whole.weight for outcome in ranked), initial=0.0)
        case_shares = accumulate((outcome.weights[label] / cases for outcome in ranked), initial=0.0)
        unseen = []
        if isinstance(validation, Validation) and validation.confusion.rarest == label:
            unseen.append((TOP_SHARE, validation.top_tenth_lift * TOP_SHARE))
        return LineChart(
            "Share of the rows, highest risk first",
            "Share of the cases found",
            axis([0, 1]),
            axis([0, 1]),
            list(zip(row_shares, case_shares, strict=True)),
            marks=unseen,
            baseline=[(0, 0), (1, 1)],
            shares="xy",
        )

    @cached_property
    def colours(self) -> dict[int, str]:
        """A colour for each of the commonest classes and for the class of interest.

        More could not be told apart.
        """
        shares = self.model.class_shares
        commonest = sorted(range(len(shares)), key=lambda label: -shares[label])
        named = [] if self.model.positive is None else [self.model.positive]
        others = [label for label in commonest if label not in named]
        return dict(zip([*others[:1], *named, *others[1:]], COLOURS, strict=False))

    def colour(self, label: int | None) -> str:
        """The colour of a class; grey for None, and for a class that has none of its own."""
        return OTHER_COLOUR if label is None else self.colours.get(label, OTHER_COLOUR)

    def class_shares(self, outcome: Outcome) -> list[tuple[int | None, float]]:
        """The parts of a class bar, the class of interest first. None is all classes without a colour."""
        labels = sorted(self.colours, key=lambda label: label != self.model.positive)
        weights: list[tuple[int | None, float]] = [(label, outcome.weights[label]) for label in labels]
        weights.append((None, round(outcome.weight - sum(weight for _, weight in weights), 9)))
        return [(label, weight / outcome.weight) for label, weight in weights if weight > 0]

    @cached_property
    def branches(self) -> list[OutlineBranch]:
        """The tree's branches as a flat list, so that no depth can exhaust a template's stack."""
        assert isinstance(self.model, Tree)
        return list(outline(self.model.tree).lines(full=True))

    def words(self, branch: OutlineBranch) -> str:
        """The test that leads to a branch, as a brief phrase."""
        return rules.branch_words(self.model, branch)
