"""A whole result: its answer, and then the detail."""

from collections.abc import Iterator

from sqlmine.display import columns, dependencies, terms
from sqlmine.display.answer import predictor_answer
from sqlmine.display.changes import diff_answer, diff_sections
from sqlmine.display.document import Listing, ListingRow, Section
from sqlmine.display.rules import rule_section, tree_section
from sqlmine.display.scorecards import card_sections
from sqlmine.display.selection import selection_answer, selection_sections
from sqlmine.display.validation import validation_section
from sqlmine.model.diffs import Diff
from sqlmine.model.models import DependencyModel, Model, ProfileModel, TermsModel
from sqlmine.model.predictors import Predictor, Tree
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.selection import Selection


def report(
    model: Model, examples: dependencies.ViolationExamples | None = None, *, full: bool = False
) -> Iterator[Section]:
    """All the sections on a result, for the terminal."""
    yield answer(model, examples, full=full)
    yield from details(model, full=full)


def answer(
    model: Model, examples: dependencies.ViolationExamples | None = None, *, full: bool = False
) -> Section:
    """The first section on a result, which answers the question that was asked."""
    if isinstance(model, Predictor):
        return predictor_answer(model)
    if isinstance(model, DependencyModel):
        return dependencies.dependency_answer(model, examples or {}, full=full)
    if isinstance(model, Selection):
        return selection_answer(model)
    if isinstance(model, Diff):
        return diff_answer(model)
    if isinstance(model, TermsModel):
        return terms.terms_answer(model)
    return columns.profile_answer(model)


def details(model: Model, *, full: bool) -> Iterator[Section]:
    """The sections that follow a result's answer."""
    if isinstance(model, Predictor):
        yield from _model_sections(model, full=full)
        yield from terms.word_sections(model)
    elif isinstance(model, Selection):
        yield from selection_sections(model)
    elif isinstance(model, Diff):
        yield from diff_sections(model)
    elif isinstance(model, ProfileModel):
        yield columns.role_section(model)
    yield from columns.importance_sections(model, full=full)
    if model.validation:
        yield validation_section(model, model.validation, full=full)
    yield from columns.leak_sections(model)
    yield from dependencies.exact_sections(model, full=full or isinstance(model, ProfileModel))
    if isinstance(model, DependencyModel):
        yield from dependencies.key_sections(model, full=full)
        yield from dependencies.accident_sections(model)
    if not isinstance(model, ProfileModel | TermsModel):
        yield from columns.dropped_sections(model)
    yield from columns.join_sections(model)
    if model.notes:
        yield Section("notes", "Notes", [Listing([""], [ListingRow([note]) for note in model.notes])])


def _model_sections(model: Predictor, *, full: bool) -> Iterator[Section]:
    if isinstance(model, Scorecard):
        yield from card_sections(model)
    elif isinstance(model, Tree):
        yield tree_section(model, full=full)
    else:
        yield rule_section(model, full=full)
