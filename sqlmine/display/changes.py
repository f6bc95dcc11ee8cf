"""Why a metric changed."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from sqlmine.display.columns import warning_parts
from sqlmine.display.document import (
    NO_FIGURE,
    Bar,
    Listing,
    NumberFormat,
    Paragraph,
    Part,
    Row,
    Section,
    Tone,
    aside,
    count,
    percent,
)
from sqlmine.results.diffs import ChangedSegment, Diff, Finding

FINDINGS = {
    Finding.SEGMENTS: ("Some segments changed unlike the other rows, by more than chance.", Tone.GOOD),
    Finding.EVEN: (
        "The change is spread evenly: no segment differs from the other rows by more than chance.",
        Tone.CAUTION,
    ),
    Finding.CHANCE: ("The change is within chance, and no segment stands out.", Tone.BAD),
    Finding.HUGE_ROWS: ("The change comes from a few huge rows.", Tone.CAUTION),
}
SHORTEST_TOTAL = 0.25
"""In the waterfall, the bars of the totals are cut to no less than this share of the range of the steps."""


def diff_answer(model: Diff) -> Section:
    change, written = model.change, _written(model)
    relative = f" ({change.difference / abs(change.before):+.1%})" if change.before else ""
    moved = f"{written(change.difference, '+')}{relative}"
    parts: list[Part] = [
        Paragraph(f"From {written(change.before)} to {written(change.after)}: {moved}."),
        Paragraph(*FINDINGS[change.finding]),
        *warning_parts(model),
    ]
    if model.segments[1:]:
        rows = [
            Row(
                [
                    _named(one) + " (could be chance)" * (not one.is_real and one is not model.segments[-1]),
                    written(one.before),
                    written(one.after),
                    written(one.contribution, "+"),
                ],
                is_muted=not one.is_real,
                sql=one.condition_sql,
            )
            for one in model.segments
        ]
        parts.append(Listing(["Segment", "Before", "After", "Contribution"], rows, (1, 2, 3)))
    if model.segments[0].mix is not None and model.segments[1:]:
        mix, rate = (sum(getattr(one, part) for one in model.segments) for part in ("mix", "rate"))
        parts.append(
            Paragraph(
                f"Shifts between the segments make {written(mix, '+')} of the change (mix), and changes"
                f" within them {written(rate, '+')} (rate)."
            )
        )
    return Section("answer", f"Why did {model.target} change in {model.source}?", parts)


def _named(segment: ChangedSegment) -> str:
    return segment.condition_text + (
        " (new)" if not segment.before_rows else "" if segment.after_rows else " (gone)"
    )


def _written(model: Diff) -> NumberFormat:
    """Fine enough to show the largest contribution."""
    sizes = NumberFormat.like([model.change.before, model.change.after])
    largest = max(abs(one.contribution) for one in model.segments)
    return NumberFormat(max(sizes.decimals, NumberFormat.like([0, largest]).decimals - 1))


def diff_sections(model: Diff) -> Iterator[Section]:
    change, written, has_mix = model.change, _written(model), model.segments[0].mix is not None
    periods = [
        Row(["Before", model.settings["before"], count(change.before_rows)]),
        Row(["After", model.settings["after"], count(change.after_rows)]),
    ]
    yield Section("periods", "The periods", [Listing(["", "Condition", "Rows"], periods, [2])])
    rows = [
        Row(
            [
                _named(one),
                f"{count(one.before_rows)} → {count(one.after_rows)}",
                *([written(one.mix, "+"), written(one.rate, "+")] if has_mix else []),
                percent(one.contribution / change.difference, 0) if change.difference else NO_FIGURE,
            ]
        )
        for one in model.segments
    ]
    header = ["Segment", "Rows", *["Mix", "Rate"] * has_mix, "Of the change"]
    meaning = "The contributions add up to the whole change. Where some go against it, others exceed 100%."
    if has_mix:
        meaning += " Mix is what a segment's size did to the metric, and rate what its own value did."
    yield Section("segments", "The segments", [Listing(header, rows, range(1, len(header))), aside(meaning)])


def waterfall(model: Diff) -> Section:
    change, written = model.change, _written(model)
    levels = list(accumulate((one.contribution for one in model.segments), initial=change.before))
    start = min(levels) - SHORTEST_TOTAL * (max(levels) - min(levels) or abs(change.before))
    start = max(start, 0) if min(levels) >= 0 else 0
    steps = (
        Row([_named(one), written(one.contribution, "+")], bar=Bar(*ends))
        for one, ends in zip(model.segments, pairwise(levels), strict=True)
    )
    before, after = (
        Row([name, written(value)], is_muted=True, bar=Bar(start, value))
        for name, value in (("Before", change.before), ("After", change.after))
    )
    cut = [aside(f"The bars of Before and After start at {written(start)}, not at 0.")] if start else []
    return Section(
        "waterfall", "From before to after", [Listing(["", ""], [before, *steps, after], [1]), *cut]
    )
