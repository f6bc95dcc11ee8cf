"""A selection of columns, and what a refresh changed in it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sqlmine.base.options import FUZZY_METHODS
from sqlmine.display.charts import Chart, LineChart, axis
from sqlmine.display.columns import warning_parts
from sqlmine.display.document import (
    NO_FIGURE,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    SectionPart,
    Tone,
    aside,
    count,
    counted,
    percent,
)
from sqlmine.display.suggestions import Suggestion, cutoff_suggestions, source_argument
from sqlmine.display.targets.class_names import ClassNames
from sqlmine.display.targets.class_validation import ClassValidationView
from sqlmine.display.view import View
from sqlmine.model.selection import Changes, Selection


class MethodWords(NamedTuple):
    """A method of selection, for a reader who does not know its papers."""

    name: str
    measure: str
    meaning: str
    """The rest of a sentence that starts with the measure."""


METHODS = {
    "g3": MethodWords(
        "g3, which ranks each column alone",
        "error",
        "is the share of the rows whose class this column alone gets wrong",
    ),
    "rough": MethodWords(
        "rough sets", "roughness", "falls as the columns up to this one settle the class of more rows"
    ),
    "fuzzy-dependency": MethodWords(
        "fuzzy dependency", "dependency", "grows as similar rows come to share their class"
    ),
    "fuzzy-distance": MethodWords(
        "fuzzy distance", "distance", "falls as similar rows come to share their class"
    ),
}
NOT_TESTED = "The selection was not tested on unseen rows, so these columns may predict nothing."
SETTLED_BY_CHANCE = "With enough columns, chance alone can tell the classes apart."


class SelectionView(View[Selection]):
    """Shows the chosen columns, how well they predict, and the steps by which they were chosen."""

    title = "Column selection"

    def answer(self) -> Section:
        model = self.model
        chosen = f"Selected by {METHODS[model.algorithm].name}: {', '.join(model.selected) or 'no column'}."
        parts = [
            Paragraph(f"{chosen} That is from {counted(model.row_count, 'row')}."),
            *(self.validation.verdict_parts() if self.validation else _untested_parts(model)),
            *warning_parts(model),
        ]
        verb = "matter" if self.validation else "were selected"
        return Section("answer", f"Which columns {verb} for {model.subject}?", parts)

    def findings(self) -> Iterator[Section]:
        return _detail_sections(self.model)

    @property
    def validation(self) -> ClassValidationView | None:
        validation = self.model.validation
        return ClassValidationView(self.model, validation) if validation else None

    def charts(self, section: Section) -> list[Chart]:
        return [_step_chart(self.model)] if section.id == "selection" else []

    def json_fields(self) -> Mapping[str, Any]:
        model = self.model
        return {
            "selected": model.selected,
            "steps": [
                {
                    "column": step.column,
                    "score": step.score,
                    "accuracy": step.accuracy,
                    "selected": step.selected,
                }
                for step in model.steps
            ],
            "core": [step.column for step in model.steps if step.is_core],
            "gamma": model.gamma,
        }

    def suggestions(self) -> Iterator[Suggestion]:
        model = self.model
        if model.name is None:
            return
        yield from cutoff_suggestions(model, "select")
        if model.selected:
            yield Suggestion("tree", [source_argument(model)], {"target": model.target, "using": model.name})


def _untested_parts(model: Selection) -> Iterator[Paragraph]:
    if model.selected:
        reason = f" {SETTLED_BY_CHANCE}" if model.algorithm == "rough" else ""
        yield Paragraph(NOT_TESTED + reason, Tone.CAUTION)


def _step_chart(model: Selection) -> LineChart:
    """A chart of the accuracy at each step or, if no wrapper ran, of the method's measure."""
    steps = list(enumerate(model.steps, 1))
    tried = [(size, step.accuracy) for size, step in steps if step.accuracy is not None]
    line = tried or [(size, step.score) for size, step in steps]
    return LineChart(
        "Number of columns (a dot adds a selected one)",
        "Accuracy" if tried else _measure_name(model),
        axis([0, len(steps)], least_step=1),
        axis([score for _, score in line], least_step=0.001 if tried else 0),
        line,
        marks=[(size, score) for size, score in line if model.steps[size - 1].selected],
        shares="y" if tried else "",
    )


def _measure_name(model: Selection) -> str:
    """The name of the measure by which the columns were chosen."""
    is_corrected = model.algorithm in FUZZY_METHODS and not model.settings.get("published")
    measure = METHODS[model.algorithm].measure
    return f"Corrected {measure}" if is_corrected else measure.capitalize()


def _detail_sections(model: Selection) -> Iterator[Section]:
    """The detail of a selection: its steps, and any approximations of the classes."""
    if model.steps:
        yield Section(
            "selection", "The columns, in the order in which they were added", list(_step_parts(model))
        )
    if model.gamma is not None:
        title = f"These columns settle the class of {percent(model.gamma)} of the rows"
        rows = [
            ListingRow(
                [
                    ClassNames(model).of(approximation.label),
                    count(approximation.lower),
                    count(approximation.upper),
                ]
            )
            for approximation in model.approximations
        ]
        listing = Listing(["Class", "Rows certainly in it", "Rows possibly in it"], rows, (1, 2))
        meaning = "A row is settled if all the rows with its values in these columns have one class."
        yield Section("approximations", title, [listing, aside(meaning)])


def _step_parts(model: Selection) -> Iterator[SectionPart]:
    tried = [step.accuracy for step in model.steps if step.accuracy is not None]
    rows = []
    for size, step in enumerate(model.steps, 1):
        cells = [step.column, str(size)]
        cells += [f"{score:.6f}" for score in (step.score, step.mu_plus) if score is not None]
        if tried:
            cells.append(percent(step.accuracy))
        chosen = "yes" if step.selected else "no"
        cells.append(f"{chosen} (core)" if step.is_core else chosen)
        rows.append(ListingRow(cells, is_muted=not step.selected))
    has_mu = model.steps[0].mu_plus is not None
    header = ["Column", "Step", _measure_name(model)]
    if has_mu:
        header.append("Strength")
    if tried:
        header.append("Accuracy")
    header.append("Selected")
    yield Listing(header, rows, range(1, len(header) - 1))
    meanings = [f"{_measure_name(model)} {METHODS[model.algorithm].meaning}."]
    if has_mu:
        meanings.append("Strength gives the order: it runs from 0 for chance to 1.")
    if any(step.is_core for step in model.steps):
        meanings.append("No other column can stand in for one of the core.")
    if tried:
        meanings.append(
            f"The best accuracy, {percent(max(tried))}, is optimistic: the choice has seen those tests."
        )
    if 0 < len(tried) < len(model.steps):
        meanings.append(f"A {NO_FIGURE} marks a step that was not tested.")
    yield aside(" ".join(meanings))


def change_section(changes: Changes) -> Section:
    """What a refresh found: the rows that changed, and the columns that joined or left."""
    rows = f"{count(changes.added)} added, {count(changes.removed)} removed, {count(changes.changed)} changed"
    moved = {"gained": changes.gained, "lost": changes.lost}
    columns = [f"{verb} {', '.join(names)}" for verb, names in moved.items() if names]
    return Section(
        "changes",
        "",
        [Paragraph(f"Rows: {rows}. The selection {' and '.join(columns) or 'stays as it was'}.")],
    )
