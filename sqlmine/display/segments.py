"""The result of `segments`: where a target or a metric is high, or low."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from sqlmine.base.limits import FEWEST_SEGMENT_ROWS
from sqlmine.display.columns import warning_parts
from sqlmine.display.document import Paragraph, Section, SectionPart, Tone, count, counted, percent
from sqlmine.display.overview import OverviewView
from sqlmine.display.suggestions import Suggestion, page_suggestion
from sqlmine.display.terms import word_sections
from sqlmine.display.view import View
from sqlmine.model.segments import Segmentation, Statistic
from sqlmine.store.schema.tables import Record


class SegmentationView(View[Segmentation]):
    """Shows the segments, after the columns that matter most by themselves."""

    title = "Segments"
    suggests_query = True

    @cached_property
    def _overview(self) -> OverviewView:
        assert self.model.overview is not None
        return OverviewView(self.model, self.model.overview, self.sql_dialect)

    def answer(self) -> Section:
        model = self.model
        skipped = f" Another {count(model.skipped_rows)} have no target." if model.skipped_rows else ""
        parts: list[SectionPart] = [
            Paragraph(self._summary() + skipped),
            self._verdict(),
            *warning_parts(model),
            *self._overview.parts(),
        ]
        return Section("answer", self._question(), parts)

    def _question(self) -> str:
        model, shown = self.model, self._overview
        is_lowest = model.settings.get("lowest")
        whole, *others = shown.overview.wholes
        if whole.class_name is None:
            return f"Where in {model.source} is {model.target} {'lowest' if is_lowest else 'highest'}?"
        subject = (
            f"each class of {model.target}" if others else f'"{shown.names.condition(whole.class_name)}"'
        )
        return f"Where in {model.source} is {subject} {'least' if is_lowest else 'most'} common?"

    def _summary(self) -> str:
        """A sentence on the target in all the rows."""
        model, shown = self.model, self._overview
        whole, *others = shown.overview.wholes
        statistic = shown.overview.statistic
        by_weight = " by weight" if model.is_weighted else ""
        rows = counted(whole.support, "row")
        if others:
            wholes = shown.overview.wholes
            rates = ", ".join(f"{of_class.class_name} {percent(of_class.level)}" for of_class in wholes)
            rest = round(1 - sum(of_class.level or 0 for of_class in wholes), 9)
            rates += f", other classes {percent(rest)}" if rest > 0 else ""
            return f"Of {rows}{by_weight}: {rates}."
        if statistic is Statistic.RATE:
            cases = "" if model.is_weighted else f"{count(whole.numerator)} of "
            condition = shown.names.condition(str(whole.class_name))
            return f"{condition}: {cases}{rows}, {percent(whole.level)}{by_weight}."
        verb = "averages" if model.target in model.target_columns else "is"
        return f"{model.target} {verb} {shown.figure(whole)}{by_weight}, over {rows}."

    def _verdict(self) -> Paragraph:
        segments = self._overview.overview.segments
        real = sum(bool(segment.is_real) for segment in segments)
        if not real and any(segment.only_names_groups for segment in segments):
            return Paragraph(
                "Groups of rows differ, but no segment stands out from their spread.", Tone.CAUTION
            )
        if not real:
            too_few = "" if segments else f" A segment needs at least {FEWEST_SEGMENT_ROWS} rows."
            return Paragraph(f"No segment stands out by more than chance.{too_few}", Tone.BAD)
        text = f"{counted(real, 'segment stands', 'segments stand')} out by more than chance."
        if self.model.settings.get("folds") == 0:
            return Paragraph(f"{text} Nothing was tested on unseen rows.", Tone.CAUTION)
        return Paragraph(text + (" They may overlap." if real > 1 else ""), Tone.GOOD)

    def findings(self) -> Iterator[Section]:
        return word_sections(self.model)

    def page_findings(self) -> list[Section]:
        """A page draws the words on their scales instead."""
        return []

    def json_fields(self) -> Mapping[str, Any]:
        wholes = self._overview.overview.wholes
        positive = wholes[0].class_name if len(wholes) == 1 else None
        return {"positive": positive, "effects": self._overview.effect_records()}

    def segment_records(self) -> list[Record]:
        return self._overview.segment_records()

    def suggestions(self) -> Iterator[Suggestion]:
        if self.model.name:
            yield page_suggestion(self.model.name)
