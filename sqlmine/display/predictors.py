"""What is shown of any model that predicts: the question, the verdict, and where the cases are."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Generic, TypeVar, cast

from sqlmine.display.columns import warning_parts
from sqlmine.display.document import Paragraph, Section, SectionPart, count
from sqlmine.display.events import BacktestView
from sqlmine.display.overview import OverviewView
from sqlmine.display.suggestions import Suggestion, cutoff_suggestions, page_suggestion, source_argument
from sqlmine.display.targets import target_view
from sqlmine.display.targets.view import TargetView
from sqlmine.display.terms import word_sections
from sqlmine.display.validation import NOT_TESTED, ValidationView
from sqlmine.display.view import View
from sqlmine.model.predictors import Predictor
from sqlmine.model.sql import on_todays_rows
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
        in_use = partial(on_todays_rows, self.model, self.sql_dialect)
        return OverviewView(self.model, overview, self.sql_dialect, self.model.objective.labels, in_use)

    @cached_property
    def _backtest(self) -> BacktestView | None:
        return BacktestView(self.model, self.model.backtest) if self.model.backtest else None

    @property
    def validation(self) -> ValidationView[Any] | None:
        validation = self.model.validation
        return self.target.validation(validation) if validation else None

    def answer(self) -> Section:
        model = self.model
        skipped = f" Another {count(model.skipped_rows)} have no target." if model.skipped_rows else ""
        parts: list[SectionPart] = [
            Paragraph(self.target.summary() + skipped),
            *(self._backtest.opening() if self._backtest else ()),
            *(self.validation.verdict_parts() if self.validation else [NOT_TESTED]),
            *warning_parts(model),
            *(self._overview.parts() if self._overview else ()),
            *self.leading_parts(),
        ]
        question = self._backtest.wording.question if self._backtest else f"What predicts {model.subject}?"
        return Section("answer", question, parts)

    def leading_parts(self) -> Iterable[SectionPart]:
        """Any of the structure's own parts that end the answer."""
        return ()

    @abstractmethod
    def structure_sections(self) -> Iterable[Section]:
        """The whole structure."""

    def findings(self) -> Iterator[Section]:
        yield from self.structure_sections()
        yield from word_sections(self.model)
        if self._backtest:
            yield from self._backtest.sections(full=self.full)

    def page_structure(self) -> Iterable[Section]:
        """The sections of the structure that a page's `templates` do not draw."""
        return self.structure_sections()

    def page_findings(self) -> Iterable[Section]:
        """A page draws the words on their scales instead."""
        yield from self.page_structure()
        if self._backtest:
            yield from self._backtest.list_section(self.sql_dialect)
            yield from self._backtest.sections(full=True)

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
        if self._backtest:
            yield self._backtest.list_suggestion()
        else:
            yield Suggestion("predict", [model.name, source_argument(model)])
