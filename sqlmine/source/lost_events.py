"""The events that a backtest cannot count, for want of a date or of a parent."""

from collections.abc import Iterable, Iterator

from sqlmine.base.messages import flag
from sqlmine.source.features.walk import Branch

NOTABLE_SHARE = 0.02
"""If more of the target's events than this are lost, that is a warning."""


def lost_events(branches: Iterable[Branch], *, is_flat: bool) -> tuple[list[str], list[str]]:
    """The notes and the warnings on the lost events of some tables."""
    losses = [loss for branch in branches for loss in _losses(branch, is_flat=is_flat)]
    return (
        [text for text, share in losses if share <= NOTABLE_SHARE],
        [text for text, share in losses if share > NOTABLE_SHARE],
    )


def _losses(branch: Branch, *, is_flat: bool) -> Iterator[tuple[str, float]]:
    """A sentence on each kind of event that cannot count, with their share of all."""
    rows = branch.rows
    link = branch.path.link
    quote = rows.engine.dialect.quote
    total, dated = rows.engine.row(
        f"SELECT COUNT(*), COUNT({quote(str(branch.aggregates.date))}) FROM ({rows.sql}) AS events"
    )
    name = branch.table.name
    overlap = link.overlap
    if undated := total - dated:
        text = (
            f"{undated:,} of the {total:,} rows of {name} have no date and do not count,"
            " so some may only seem to stop."
        )
        yield text, undated / total
    if orphans := overlap.rows - overlap.matched_rows:
        text = (
            f"{orphans:,} of the {total:,} rows of {name} belong to no row of {link.parent.name}."
            " If those who left were deleted, too few seem to leave."
            f" Learn from {name} itself, with {flag('entity')} {link.columns[0]}, to have them all."
        )
        yield text, orphans / total
    if is_flat and (unowned := total - overlap.rows):
        yield f"{unowned:,} of the {total:,} rows of {name} have no {link.columns[0]}, and do not count.", 0.0
