"""What is shown of any model that predicts: the question, the verdict, and where the cases are."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from sqlmine.base.messages import flag
from sqlmine.display.columns import warning_parts
from sqlmine.display.document import Paragraph, Section, SectionPart, count
from sqlmine.display.overview import OverviewView
from sqlmine.display.suggestions import Suggestion, cutoff_suggestions, page_suggestion, source_argument
from sqlmine.display.targets import target_view
from sqlmine.display.targets.view import TargetView
from sqlmine.display.terms import word_sections
from sqlmine.display.validation import NOT_TESTED, ValidationView
from sqlmine.display.view import View
from sqlmine.model.predictors import Predictor
from sqlmine.model.structure import Structure
from sqlmine.source.derived.computed import Computed
from sqlmine.store.schema.tables import Record
from sqlmine.wording.models import ModelWording

AStructure = TypeVar("AStructure", bound=Structure)


class PredictorView(View[Predictor], Generic[AStructure]):
    """Shows a model that predicts. Each `Structure` has its own view, and `target` shows the objective."""

    suggests_query = True

    @property
    def structure(self) -> AStructure:
        """The tree, list or sum that is shown."""
        return cast(AStructure, self.model.structure)

    @cached_property
    def target(self) -> TargetView[Any, Any]:
        """What is shown of the model's objective."""
        return target_view(self.model)

    @cached_property
    def wording(self) -> ModelWording:
        """The words for its conditions."""
        return ModelWording(self.model)

    @cached_property
    def _overview(self) -> OverviewView | None:
        overview = self.model.overview
        if overview is None:
            return None
        return OverviewView(self.model, overview, self.sql_dialect, self.model.objective.labels)

    @property
    def validation(self) -> ValidationView[Any] | None:
        validation = self.model.validation
        return self.target.validation(validation) if validation else None

    def answer(self) -> Section:
        model = self.model
        skipped = f" Another {count(model.skipped_rows)} have no target." if model.skipped_rows else ""
        parts: list[SectionPart] = [
            Paragraph(self.target.summary() + skipped),
            *_backtest_parts(model),
            *(self.validation.verdict_parts() if self.validation else [NOT_TESTED]),
            *warning_parts(model),
            *(self._overview.parts() if self._overview else ()),
            *self.leading_parts(),
        ]
        return Section("answer", f"What predicts {model.subject}?", parts)

    def leading_parts(self) -> Iterable[SectionPart]:
        """Any of the structure's own parts that end the answer."""
        return ()

    @abstractmethod
    def structure_sections(self) -> Iterable[Section]:
        """The whole structure."""

    def findings(self) -> Iterator[Section]:
        yield from self.structure_sections()
        yield from word_sections(self.model)

    def page_findings(self) -> Iterable[Section]:
        """A page draws the words on their scales instead."""
        return self.structure_sections()

    def json_fields(self) -> Mapping[str, Any]:
        effects = self._overview.effect_records() if self._overview else []
        return {"leaves": self.model.leaves, "positive": self.target.scored_class, "effects": effects}

    def segment_records(self) -> list[Record]:
        return self._overview.segment_records() if self._overview else []

    def suggestions(self) -> Iterator[Suggestion]:
        model = self.model
        if model.name is None:
            return
        is_expression = all(isinstance(addition, Computed) for addition in model.recipe.additions)
        yield from cutoff_suggestions(model, model.kind)
        yield page_suggestion(model.name)
        yield Suggestion("show", [model.name], {"format": "sql" if is_expression else "query"})
        yield Suggestion("predict", [model.name, source_argument(model)])


def _backtest_parts(model: Predictor) -> Iterator[Paragraph]:
    backtest = model.backtest
    if backtest is None:
        return
    first, last = backtest.cutoffs[0], backtest.cutoffs[-1]
    cutoffs = len(backtest.cutoffs)
    taken = f"at {cutoffs} cutoffs, from {first} to {last}" if cutoffs > 1 else f"on {last}"
    text = f"The rows are taken {taken}, and next covers the following {backtest.horizon} days."
    events = backtest.recency[0].rpartition(".")[0]
    idle = f"{count(backtest.inactive_rows)} had no {events} for {backtest.inactive_days} days"
    advice = f"They inflate the accuracy: {flag('active_within')} {backtest.inactive_days} leaves them out."
    if backtest.new_rows:
        text += f" On {last}, {count(backtest.new_rows)} did not exist yet, and are left out."
    if backtest.inactive_rows:
        text += f" On {last}, {idle}"
        text += ", and are left out." if backtest.active_within else f". {advice}"
    yield Paragraph(text)
