"""Why a metric changed."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import accumulate, pairwise
from typing import Any

from sqlmine.display.columns import warning_parts
from sqlmine.display.document import (
    NO_FIGURE,
    Bar,
    Listing,
    ListingRow,
    NumberFormat,
    Paragraph,
    Section,
    SectionPart,
    Tone,
    aside,
    count,
    percent,
)
from sqlmine.display.suggestions import Suggestion, page_suggestion
from sqlmine.display.units import target_unit
from sqlmine.display.view import View
from sqlmine.model.diffs import Change, ChangedSegment, Diff, Finding
from sqlmine.store.schema.tables import Record

FINDINGS = {
    Finding.SEGMENTS: ("Some segments changed unlike the other rows, by more than chance.", Tone.GOOD),
    Finding.EVEN: (
        "The change is spread evenly, as far as these rows can tell: no segment stands out beyond chance.",
        Tone.CAUTION,
    ),
    Finding.CHANCE: ("The change is within chance, and no segment stands out.", Tone.BAD),
    Finding.HUGE_ROWS: ("The change comes from one or a few huge rows.", Tone.CAUTION),
}
SHORTEST_TOTAL = 0.25
"""In the waterfall, the bars of the totals are cut to no less than this share of the range of the steps."""


class DiffView(View[Diff]):
    """Shows how a metric changed, and what each segment contributed."""

    title = "Change in a metric"

    def answer(self) -> Section:
        return _answer(self.model)

    def findings(self) -> Iterator[Section]:
        return _detail_sections(self.model)

    def page_findings(self) -> Iterator[Section]:
        yield _waterfall(self.model)
        yield from self.findings()

    def json_fields(self) -> Mapping[str, Any]:
        change = self.model.change
        return {"before": change.before, "after": change.after, "finding": change.finding.value}

    def segment_records(self) -> list[Record]:
        return list(map(asdict, self.model.segments))

    def suggestions(self) -> Iterator[Suggestion]:
        if self.model.name:
            yield page_suggestion(self.model.name)


def _answer(model: Diff) -> Section:
    """The first section on a change: its size, its finding, and what each segment contributed."""
    change = model.change
    written = _number_format(model)
    relative = f" ({change.difference / abs(change.before):+.1%})" if change.before else ""
    moved = f"{written(change.difference, '+')}{relative}"
    parts: list[SectionPart] = [
        Paragraph(f"From {written(change.before)} to {written(change.after)}: {moved}."),
        Paragraph(*FINDINGS[change.finding]),
        *warning_parts(model),
    ]
    if len(model.segments) > 1 and (change.finding is not Finding.HUGE_ROWS or model.segments[0].is_real):
        parts.append(_contribution_listing(model))
        if _has_mix(model):
            parts.append(Paragraph(_mix_and_rate(model)))
    return Section("answer", f"Why did {model.target} change in {model.source}?", parts)


def _has_mix(model: Diff) -> bool:
    """Whether the contributions are parted into mix and rate, as those to a mean or ratio are."""
    return model.segments[0].mix is not None


def _contribution_listing(model: Diff) -> Listing:
    written = _number_format(model)
    has_mix = _has_mix(model)
    rows = []
    for segment in model.segments:
        name = _named(segment)
        if not segment.is_real and segment is not model.segments[-1]:
            name += " (could be chance)"
        cells = [name]
        if has_mix:
            cells.append(_row_shares(segment, model.change))
        cells += [written(segment.before), written(segment.after), written(segment.contribution, "+")]
        rows.append(ListingRow(cells, is_muted=not segment.is_real, sql=segment.condition_sql))
    header = ["Segment"]
    if has_mix:
        header.append("Of the rows")
    header += ["Before", "After", "Contribution"]
    return Listing(header, rows, range(1, len(header)))


def _row_shares(segment: ChangedSegment, whole: Change) -> str:
    shares = segment.before_rows / whole.before_rows, segment.after_rows / whole.after_rows
    return " → ".join(percent(share, 0) for share in shares)


def _mix_and_rate(model: Diff) -> str:
    written = _number_format(model)
    fell = model.change.difference < 0
    mix = sum(segment.mix or 0 for segment in model.segments)
    rate = sum(segment.rate or 0 for segment in model.segments)
    text = (
        f"Shifts between the segments make {written(mix, '+')} of the change (mix), and changes"
        f" within them {written(rate, '+')} (rate)."
    )
    if all((segment.rate or 0) * model.change.difference < 0 for segment in model.segments):
        text += (
            f" Every segment {'rose' if fell else 'fell'}, and yet the whole {'fell' if fell else 'rose'}."
        )
    return text


def _named(segment: ChangedSegment) -> str:
    if not segment.before_rows:
        return f"{segment.condition_text} (new)"
    if not segment.after_rows:
        return f"{segment.condition_text} (gone)"
    return segment.condition_text


def _number_format(model: Diff) -> NumberFormat:
    """A format for the metric that is fine enough to show the largest contribution."""
    sizes = NumberFormat.like([model.change.before, model.change.after])
    largest = max(abs(segment.contribution) for segment in model.segments)
    return NumberFormat(max(sizes.decimals, NumberFormat.like([0, largest]).decimals - 1), target_unit(model))


def _detail_sections(model: Diff) -> Iterator[Section]:
    """The detail of a change: the two periods, and each segment's part in it."""
    change = model.change
    written = _number_format(model)
    has_mix = _has_mix(model)
    periods = [
        ListingRow(["Before", model.settings["before"], count(change.before_rows)]),
        ListingRow(["After", model.settings["after"], count(change.after_rows)]),
    ]
    yield Section("periods", "The periods", [Listing(["", "Condition", "Rows"], periods, [2])])
    rows = []
    for segment in model.segments:
        cells = [_named(segment), f"{count(segment.before_rows)} → {count(segment.after_rows)}"]
        if has_mix:
            cells += [written(segment.mix, "+"), written(segment.rate, "+")]
        cells.append(percent(segment.contribution / change.difference, 0) if change.difference else NO_FIGURE)
        rows.append(ListingRow(cells))
    header = ["Segment", "Rows"]
    if has_mix:
        header += ["Mix", "Rate"]
    header.append("Of the change")
    meaning = "The contributions add up to the whole change. Where some go against it, others exceed 100%."
    if has_mix:
        meaning += " Mix is what a segment's size did to the metric, and rate what its own value did."
    yield Section("segments", "The segments", [Listing(header, rows, range(1, len(header))), aside(meaning)])


def _waterfall(model: Diff) -> Section:
    """A chart that steps from the metric before to the metric after, a segment at a time."""
    change = model.change
    written = _number_format(model)
    levels = list(accumulate((segment.contribution for segment in model.segments), initial=change.before))
    start = min(levels) - SHORTEST_TOTAL * (max(levels) - min(levels) or abs(change.before))
    start = max(start, 0) if min(levels) >= 0 else 0
    steps = (
        ListingRow([_named(segment), written(segment.contribution, "+")], bar=Bar(*ends))
        for segment, ends in zip(model.segments, pairwise(levels), strict=True)
    )
    before, after = (
        ListingRow([name, written(total)], is_muted=True, bar=Bar(start, total))
        for name, total in (("Before", change.before), ("After", change.after))
    )
    parts: list[SectionPart] = [Listing(["", ""], [before, *steps, after], [1])]
    if start:
        parts.append(aside(f"The bars of Before and After start at {written(start)}, not at 0."))
    return Section("waterfall", "From before to after", parts)
