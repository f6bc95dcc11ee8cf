"""Whether an experiment's arms worked, and for whom."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

from sqlmine.display.columns import warning_parts
from sqlmine.display.document import (
    Bar,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    SectionPart,
    Tone,
    aside,
    count,
    counted,
)
from sqlmine.display.metrics import MetricFormat, relative
from sqlmine.display.suggestions import Suggestion, page_suggestion
from sqlmine.display.units import target_unit
from sqlmine.display.view import View
from sqlmine.model.experiments import Arm, EffectSegment, Experiment
from sqlmine.store.schema.tables import Record


class ExperimentView(View[Experiment]):
    """Shows each arm's effect against the control, and the segments in which it differs."""

    title = "Experiment"

    def answer(self) -> Section:
        model = self.model
        control, *arms = model.arms
        parts: list[SectionPart] = [*map(self._verdict, arms)]
        parts.append(Paragraph("An effect is causal only if the arms were dealt at random."))
        parts += [*warning_parts(model), self._arm_listing()]
        if cases := sorted({arm.cases for arm in arms if arm.cases}):
            why = "" if "group_by" in model.settings else ", since its rows are related"
            parts.append(aside(f"The intervals take each {' or '.join(cases)} as one case{why}."))
        if model.skipped_rows:
            parts.append(aside(f"Left out for having no arm: {counted(model.skipped_rows, 'row')}."))
        parts += self._segment_parts()
        title = (
            f"Did {model.settings['arm']} change {model.target} in {model.source}, against '{control.arm}'?"
        )
        return Section("answer", title, parts)

    def page_findings(self) -> Iterator[Section]:
        written = self._format
        rows = []

        def add(name: str, estimate: Arm | EffectSegment) -> None:
            cells = [name, written.difference(estimate.effect), written.interval(estimate.low, estimate.high)]
            rows.append(
                ListingRow(cells, not estimate.is_real, bar=Bar(estimate.low or 0, estimate.high or 0))
            )

        for arm in self.model.arms[1:]:
            add(arm.arm, arm)
            for segment in self.model.segments_of(arm):
                if segment.is_real:
                    add(f"{arm.arm}: {segment.condition_text}", segment)
        header = ["", written.heading("Effect"), "95% interval"]
        yield Section("intervals", "The intervals", [Listing(header, rows, [1, 2], mark=0)])

    def json_fields(self) -> Mapping[str, Any]:
        control, *arms = self.model.arms
        records = [
            asdict(arm) | {"is_real": arm.is_real, "segments": list(map(asdict, self.model.segments_of(arm)))}
            for arm in arms
        ]
        return {
            "control": {"arm": control.arm, "rows": control.rows, "value": control.value},
            "arms": records,
        }

    def segment_records(self) -> list[Record]:
        return list(map(asdict, self.model.segments))

    def suggestions(self) -> Iterator[Suggestion]:
        if self.model.name:
            yield page_suggestion(self.model.name)

    @cached_property
    def _format(self) -> MetricFormat:
        arms = self.model.arms
        reach = min((arm.high or 0) - (arm.low or 0) for arm in arms[1:])
        least_effect = min(abs(arm.effect or 0) for arm in arms[1:])
        reach = 3 * min(reach, max(least_effect, reach / 10))
        return MetricFormat.like(
            [arm.value for arm in arms], reach, target_unit(self.model), is_share=arms[0].is_share
        )

    def _verdict(self, arm: Arm) -> Paragraph:
        assert arm.effect is not None
        moved = f"{self._format.in_words(arm.effect)} ({relative(self.model.arms[0].value, arm.value)})"
        if arm.is_real:
            return Paragraph(
                f"'{arm.arm}' {'raised' if arm.effect > 0 else 'lowered'} it: {moved}.", Tone.GOOD
            )
        return Paragraph(f"'{arm.arm}' differs only within chance: {moved}.", Tone.CAUTION)

    def _arm_listing(self) -> Listing:
        written = self._format
        control, *arms = self.model.arms
        rows = [
            ListingRow(
                [f"{control.arm} (control)", count(control.rows), written.level(control.value), "", ""]
            )
        ]
        for arm in arms:
            effect = [written.difference(arm.effect), written.interval(arm.low, arm.high)]
            rows.append(ListingRow([arm.arm, count(arm.rows), written.level(arm.value), *effect]))
        return Listing(
            ["Arm", "Rows", "Metric", written.heading("Effect"), "95% interval"], rows, range(1, 5)
        )

    def _segment_parts(self) -> Iterator[SectionPart]:
        model, written = self.model, self._format
        rows = [
            ListingRow(
                [
                    f"{segment.arm}: {segment.condition_text}",
                    count(segment.support),
                    written.difference(segment.effect),
                    written.interval(segment.low, segment.high),
                    written.difference(segment.rest_effect),
                    written.difference(segment.all_rows_effect),
                ],
                sql=segment.condition_sql,
            )
            for segment in model.segments
            if segment.is_real
        ]
        if rows:
            header = [
                "Where the effect differs",
                "Rows",
                "Effect",
                "95% interval",
                "Elsewhere",
                "In all its rows",
            ]
            yield Listing(header, rows, range(1, len(header)))
            yield aside(
                "Each segment was chosen on half of the cases. All figures but the last are from the others."
            )
        even = [
            arm.arm
            for arm in model.arms[1:]
            if not any(segment.is_real for segment in model.segments_of(arm))
        ]
        if even:
            named = ", ".join(f"'{arm}'" for arm in even)
            yield Paragraph(f"No segment was found in which the effect of {named} differs beyond chance.")
