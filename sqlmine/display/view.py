"""What every kind of result says of itself, in the terminal, on a page and to programs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.display import columns
from sqlmine.display.charts import Chart
from sqlmine.display.document import Listing, ListingRow, Section
from sqlmine.display.suggestions import Suggestion
from sqlmine.display.validation import ValidationView
from sqlmine.engines import Dialect, dialect_named
from sqlmine.model.models import Model
from sqlmine.store.schema.kinds import main_table
from sqlmine.store.schema.tables import Record

AModel = TypeVar("AModel", bound=Model)


@dataclass(frozen=True)
class View(ABC, Generic[AModel]):
    """How one kind of result is shown. A kind needs a `title` and an `answer`; all else has a default."""

    model: AModel
    full: bool = False
    """Whether to fold no tree, and to cut no list short."""
    dialect: str | None = field(default=None, kw_only=True)
    """The dialect of the SQL that it offers, if not the model's."""

    title: ClassVar[str]
    """The kind of result, as a page names it."""
    templates: ClassVar[tuple[str, ...]] = ()
    """The parts of a page that only this kind has."""
    suggests_query: ClassVar[bool] = False
    """Whether a query of its main table is worth trying."""

    @property
    def sql_dialect(self) -> Dialect:
        """The dialect of the SQL that it offers."""
        return dialect_named(self.dialect or self.model.dialect)

    def report(self) -> Iterator[Section]:
        """All the sections, for the terminal."""
        yield self.answer()
        yield from self.findings()
        yield from self.background()

    @abstractmethod
    def answer(self) -> Section:
        """The first section, which answers the question that was asked."""

    def findings(self) -> Iterable[Section]:
        """What was found, in detail."""
        return ()

    def background(self) -> Iterator[Section]:
        """The last sections: how the result was tested, and what is known of its columns."""
        model = self.model
        yield from columns.importance_sections(model, self.explainer, full=self.full)
        if self.validation:
            yield self.validation.section(full=self.full)
        yield from columns.leak_sections(model)
        yield from self.dependency_sections()
        yield from self.dropped_sections()
        yield from columns.join_sections(model)
        if model.notes:
            yield Section("notes", "Notes", [Listing([""], [ListingRow([note]) for note in model.notes])])

    @property
    def explainer(self) -> str:
        """What the heading of the importances calls the model that they were measured on."""
        return "tree"

    @property
    def validation(self) -> ValidationView[Any] | None:
        """How it did on unseen rows; None if it was not tested."""
        return None

    def dependency_sections(self) -> Iterable[Section]:
        """The dependencies among its columns."""
        return columns.exact_sections(self.model, full=self.full)

    def dropped_sections(self) -> Iterable[Section]:
        """The columns that were left out."""
        return columns.dropped_sections(self.model)

    def page_findings(self) -> Iterable[Section]:
        """The findings on a page, besides those of its `templates`."""
        return self.findings()

    def charts(self, section: Section) -> list[Chart]:
        """The charts that go under a section of the page."""
        return []

    def graph(self) -> str:
        """The result in Graphviz's DOT language."""
        raise SqlmineError(
            Message(
                "{option.format} dot draws trees and rule sets, and this result ({kind}) is neither."
                " Use {option.format} html.",
                kind=self.model.kind,
            )
        )

    def dbt_test(self) -> str:
        """The result as a test for dbt."""
        raise SqlmineError(
            Message(
                "{option.format} dbt writes the findings of a check, and this result ({kind}) is none."
                " For a dbt model that scores rows, use {option.format} query.",
                kind=self.model.kind,
            )
        )

    def json_fields(self) -> Mapping[str, Any]:
        """The keys of the result's JSON that this kind fills."""
        return {}

    def segment_records(self) -> list[Record]:
        """A record for each of its segments."""
        return []

    def suggestions(self) -> Iterable[Suggestion]:
        """What to try next."""
        return ()

    @property
    def stored_query(self) -> str | None:
        """A query on the stored tables that is worth trying, in the source's dialect."""
        model = self.model
        if model.name is None or not self.suggests_query:
            return None
        name = dialect_named(model.dialect).string(model.name)
        return f"SELECT * FROM {main_table(model)} WHERE model = {name};"
