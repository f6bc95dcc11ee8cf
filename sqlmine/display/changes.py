"""Why a metric changed: the arithmetic first, and then the segments."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from sqlmine.display.change_parts import breakdown_parts, factor_parts, new_or_gone
from sqlmine.display.columns import warning_parts
from sqlmine.display.document import (
    NO_FIGURE,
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
    percent,
)
from sqlmine.display.metrics import MetricFormat, relative
from sqlmine.display.suggestions import Suggestion, page_suggestion
from sqlmine.display.units import target_unit
from sqlmine.display.view import View
from sqlmine.model.diffs import ChangedSegment, Diff, Finding
from sqlmine.store.schema.tables import Record

FINDINGS = {
    Finding.SEGMENTS: ("Some segments changed unlike the other rows, by more than chance.", Tone.GOOD),
    Finding.EVEN: (
        "No segment stands out beyond chance: the change is spread evenly, or the cases are too few to tell.",
        Tone.CAUTION,
    ),
    Finding.CALENDAR: ("No segment stands out beyond chance.", Tone.PLAIN),
    Finding.CHANCE: ("No segment stands out beyond chance.", Tone.PLAIN),
    Finding.HUGE_ROWS: ("The change comes from one or a few huge rows.", Tone.CAUTION),
}
SHORTEST_TOTAL = 0.25
"""In the waterfall, the bars of the totals are cut to no less than this share of the range of the steps."""


class DiffView(View[Diff]):
    """Shows how a metric changed, and what each factor, value and segment contributed."""

    title = "Change in a metric"

    def answer(self) -> Section:
        model = self.model
        parts: list[SectionPart] = [*self._headline(), *warning_parts(model)]
        parts += factor_parts(model, self._format)
        parts += breakdown_parts(model, self._format)
        if any(segment.is_real for segment in model.segments):
            parts.append(self._segment_listing())
            if self.model.is_ratio:
                parts.append(Paragraph(self._mix_and_rate()))
        elif self._has_suspect:
            first, written = model.segments[0], self._format
            moved = f"{written.level(first.before)} → {written.level(first.after)}"
            parts.append(
                Paragraph(
                    f"The likeliest segment, which could be chance, is {first.condition_text}: {moved},"
                    f" contributing {written.in_words(first.contribution)}."
                )
            )
        return Section("answer", f"Why did {model.target} change in {model.source}?", parts)

    def findings(self) -> Iterator[Section]:
        model, written = self.model, self._format
        if not (self.full or any(segment.is_real for segment in model.segments)):
            return
        rows = []
        for segment in model.segments:
            cells = [self._named(segment), f"{count(segment.before_rows)} → {count(segment.after_rows)}"]
            if self.model.is_ratio:
                cells += [written.difference(segment.mix), written.difference(segment.rate)]
            change = model.change.difference
            cells += [
                written.difference(segment.contribution),
                percent(segment.contribution / change, 0) if change else NO_FIGURE,
            ]
            rows.append(ListingRow(cells, is_muted=not segment.is_real, sql=segment.condition_sql))
        header = [
            "Segment",
            "Rows",
            *(["Mix", "Rate"] if self.model.is_ratio else []),
            "Contribution",
            "Of the change",
        ]
        meaning = (
            "The contributions add up to the whole change. Where some go against it, others exceed 100%."
        )
        if self.model.is_ratio:
            meaning += " Mix is what a segment's size did to the metric, and rate what its own value did."
        yield Section(
            "segments", "The segments", [Listing(header, rows, range(1, len(header))), aside(meaning)]
        )

    def page_findings(self) -> Iterator[Section]:
        yield self._waterfall()
        yield from self.findings()

    def json_fields(self) -> Mapping[str, Any]:
        model, change = self.model, self.model.change
        return {
            "before": change.before,
            "after": change.after,
            "interval": None if change.low is None else [change.low, change.high],
            "finding": change.finding.value,
            "factors": list(map(asdict, model.factors)),
            "breakdown": list(map(asdict, model.breakdown)),
        }

    def segment_records(self) -> list[Record]:
        return list(map(asdict, self.model.segments))

    def suggestions(self) -> Iterator[Suggestion]:
        if self.model.name:
            yield page_suggestion(self.model.name)

    @cached_property
    def _format(self) -> MetricFormat:
        model, change = self.model, self.model.change
        largest = max(abs(segment.contribution) for segment in model.segments)
        largest = max([largest, *(abs(line.contribution) for line in model.breakdown)])
        # Where parts cancel, the change is too small to set the digits.
        largest = change.difference if 3 * abs(change.difference) >= largest else largest
        levels = [change.before, change.after]
        return MetricFormat.like(levels, largest, target_unit(model), is_share=bool(change.is_share))

    @property
    def _has_suspect(self) -> bool:
        """Whether a segment that could be chance has most of the change, though it is the smaller part."""
        change, first = self.model.change, self.model.segments[0]
        is_small = 2 * (first.before_rows + first.after_rows) < change.before_rows + change.after_rows
        if not self.model.is_ratio:
            is_small = is_small and 2 * abs(first.before or 0) < abs(change.before)
        has_most = 2 * first.contribution * change.difference > change.difference**2
        return is_small and has_most and change.finding is not Finding.HUGE_ROWS

    def _headline(self) -> Iterator[Paragraph]:
        """Both periods, the whole change with its interval, and what kind of change it is."""
        model, change, written = self.model, self.model.change, self._format
        for name, rows, value in (
            ("before", change.before_rows, change.before),
            ("after", change.after_rows, change.after),
        ):
            yield Paragraph(
                f"{name.title()}: {written.level(value)}, in {counted(rows, 'row')}"
                f" with {model.settings[name]}"
            )
        text = f"Change: {written.in_words(change.difference)}"
        if change.before:
            text += f" ({relative(change.before, change.after)})"
        if change.low is not None and change.high is not None:
            verdict = "within chance" if change.low <= 0 <= change.high else "beyond chance"
            cases = f"by {change.cases or 'row'}"
            text += f", {verdict} (95% interval {written.interval(change.low, change.high)}, {cases})"
        elif change.finding is Finding.CHANCE:
            text += ", which cannot be told from chance"
        yield Paragraph(f"{text}.")
        if change.earlier_low is not None and change.earlier_high is not None:
            low, high = (relative(1, 1 + share) for share in (change.earlier_low, change.earlier_high))
            each = next(
                (
                    f" per {factor.noun}"
                    for factor in model.factors[:1]
                    if factor.kind.is_calendar and factor.noun
                ),
                "",
            )
            yield Paragraph(
                f"In {change.earlier_count} earlier comparisons, the metric{each} moved by {low} to {high}."
            )
        if model.calendar_share is not None:
            share = percent(model.calendar_share, 0) if model.calendar_share < 1 else "all"
            yield Paragraph(f"The calendar explains {share} of the change.", Tone.GOOD)
        yield Paragraph(*FINDINGS[change.finding])
        if change.counts_distinct:
            yield aside(
                "So that parts add up, a distinct value is shared equally among its rows in a period."
                " A part's Before and After are such shares, and can be below its own distinct count."
            )

    def _segment_listing(self) -> Listing:
        model, written = self.model, self._format
        rows = []
        for segment in model.segments:
            shares = (
                segment.before_rows / model.change.before_rows,
                segment.after_rows / model.change.after_rows,
            )
            cells = [
                self._named(segment),
                *([" → ".join(percent(share, 0) for share in shares)] if self.model.is_ratio else []),
            ]
            cells += [
                written.level(segment.before),
                written.level(segment.after),
                written.difference(segment.contribution),
            ]
            rows.append(
                ListingRow([*cells, _what_moved(segment)], not segment.is_real, sql=segment.condition_sql)
            )
        header = [
            "Segment",
            *(["Of the rows"] if self.model.is_ratio else []),
            "Before",
            "After",
            written.heading("Contribution"),
        ]
        return Listing([*header, "Mostly"], rows, range(1, len(header)))

    def _mix_and_rate(self) -> str:
        model, written = self.model, self._format
        fell = model.change.difference < 0
        mix = sum(segment.mix or 0 for segment in model.segments)
        rate = sum(segment.rate or 0 for segment in model.segments)
        text = (
            f"Shifts between the segments make {written.in_words(mix)} of the change (mix), and changes"
            f" within them {written.in_words(rate)} (rate)."
        )
        if all((segment.rate or 0) * model.change.difference < 0 for segment in model.segments):
            parts, whole = ("rose", "fell") if fell else ("fell", "rose")
            text += f" Every segment {parts}, and yet the whole {whole}."
        return text

    def _named(self, segment: ChangedSegment) -> str:
        name = new_or_gone(segment.condition_text, segment)
        if not segment.is_real and segment is not self.model.segments[-1]:
            name += " (could be chance)"
        return name

    def _waterfall(self) -> Section:
        """A chart that steps from the metric before to that after: by real segments, factors, or values."""
        model, change, written = self.model, self.model.change, self._format
        steps = [(self._named(segment), segment.contribution) for segment in model.segments]
        if model.factors and not any(segment.is_real for segment in model.segments):
            steps = [(factor.name, factor.contribution) for factor in model.factors]
        levels = list(accumulate((contribution for _, contribution in steps), initial=change.before))
        start = min(levels) - SHORTEST_TOTAL * (max(levels) - min(levels) or abs(change.before))
        start = max(start, 0) if min(levels) >= 0 else 0
        rows = (
            ListingRow([name, written.difference(contribution)], bar=Bar(*ends))
            for (name, contribution), ends in zip(steps, pairwise(levels), strict=True)
        )
        before, after = (
            ListingRow([name, written.level(total)], is_muted=True, bar=Bar(start, total))
            for name, total in (("Before", change.before), ("After", change.after))
        )
        parts: list[SectionPart] = [Listing(["", ""], [before, *rows, after], [1])]
        if start:
            parts.append(aside(f"The bars of Before and After start at {written.level(start)}, not at 0."))
        return Section("waterfall", "From before to after", parts)


def _what_moved(segment: ChangedSegment) -> str:
    """The factor that contributed most to a segment's change."""
    if not segment.is_real:
        return ""
    if segment.mix is not None and segment.rate is not None and abs(segment.mix) > abs(segment.rate):
        return "its share"
    if factor := max(segment.factors, key=lambda factor: abs(factor.contribution), default=None):
        return f"{factor.name} {relative(factor.before, factor.after)}"
    return "" if segment.rate is None else "its rate"
