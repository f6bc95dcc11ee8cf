"""Why a metric changed."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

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
from sqlmine.errors import match_name
from sqlmine.results.diffs import Change, ChangedSegment, Diff, Finding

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


def diff_answer(model: Diff) -> Section:
    change, written = model.change, _written(model)
    relative = f" ({change.difference / abs(change.before):+.1%})" if change.before else ""
    moved = f"{written(change.difference, '+')}{relative}"
    parts: list[SectionPart] = [
        Paragraph(f"From {written(change.before)} to {written(change.after)}: {moved}."),
        Paragraph(*FINDINGS[change.finding]),
        *warning_parts(model),
    ]
    has_mix = model.segments[0].mix is not None
    if model.segments[1:] and (change.finding is not Finding.HUGE_ROWS or model.segments[0].is_real):
        rows = [
            ListingRow(
                [
                    _named(one) + " (could be chance)" * (not one.is_real and one is not model.segments[-1]),
                    *([_row_shares(one, change)] if has_mix else []),
                    written(one.before),
                    written(one.after),
                    written(one.contribution, "+"),
                ],
                is_muted=not one.is_real,
                sql=one.condition_sql,
            )
            for one in model.segments
        ]
        header = ["Segment", *["Of the rows"] * has_mix, "Before", "After", "Contribution"]
        parts.append(Listing(header, rows, range(1, len(header))))
        parts += [Paragraph(_mix_and_rate(model))] if has_mix else []
    return Section("answer", f"Why did {model.target} change in {model.source}?", parts)


def _row_shares(segment: ChangedSegment, whole: Change) -> str:
    shares = segment.before_rows / whole.before_rows, segment.after_rows / whole.after_rows
    return " → ".join(percent(one, 0) for one in shares)


def _mix_and_rate(model: Diff) -> str:
    written, fell = _written(model), model.change.difference < 0
    mix, rate = (sum(getattr(one, part) for one in model.segments) for part in ("mix", "rate"))
    said = (
        f"Shifts between the segments make {written(mix, '+')} of the change (mix), and changes"
        f" within them {written(rate, '+')} (rate)."
    )
    if all((one.rate or 0) * model.change.difference < 0 for one in model.segments):
        said += (
            f" Every segment {'rose' if fell else 'fell'}, and yet the whole {'fell' if fell else 'rose'}."
        )
    return said


def _named(segment: ChangedSegment) -> str:
    return segment.condition_text + (
        " (new)" if not segment.before_rows else "" if segment.after_rows else " (gone)"
    )


def _written(model: Diff) -> NumberFormat:
    """Fine enough to show the largest contribution."""
    sizes = NumberFormat.like([model.change.before, model.change.after])
    largest = max(abs(one.contribution) for one in model.segments)
    column = re.fullmatch(r"\s*(?:sum|avg)\(\W*([\w ]+?)\W*\)\s*", str(model.target), re.IGNORECASE)
    unit = model.units.get(match_name(column[1], model.units) or "") if column else None
    return NumberFormat(max(sizes.decimals, NumberFormat.like([0, largest]).decimals - 1), unit)


def diff_sections(model: Diff) -> Iterator[Section]:
    change, written, has_mix = model.change, _written(model), model.segments[0].mix is not None
    periods = [
        ListingRow(["Before", model.settings["before"], count(change.before_rows)]),
        ListingRow(["After", model.settings["after"], count(change.after_rows)]),
    ]
    yield Section("periods", "The periods", [Listing(["", "Condition", "Rows"], periods, [2])])
    rows = [
        ListingRow(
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
        ListingRow([_named(one), written(one.contribution, "+")], bar=Bar(*ends))
        for one, ends in zip(model.segments, pairwise(levels), strict=True)
    )
    before, after = (
        ListingRow([name, written(value)], is_muted=True, bar=Bar(start, value))
        for name, value in (("Before", change.before), ("After", change.after))
    )
    cut = [aside(f"The bars of Before and After start at {written(start)}, not at 0.")] if start else []
    return Section(
        "waterfall", "From before to after", [Listing(["", ""], [before, *steps, after], [1]), *cut]
    )
