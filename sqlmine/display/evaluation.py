"""A model on new rows: whether it holds, and what has changed."""

from collections.abc import Iterator

from sqlmine.assess.evaluation import Evaluation, RuleDrift
from sqlmine.display.document import (
    ListingRow,
    Paragraph,
    Section,
    Tone,
    aside,
    count,
    counted,
    folded,
    share_change,
)
from sqlmine.display.rules import RULES_SHOWN
from sqlmine.display.targets import target_view
from sqlmine.wording.models import ModelWording

CHANGE_MARK = "! "


def evaluation_report(evaluation: Evaluation, *, full: bool = False) -> Iterator[Section]:
    """The sections on an evaluation: its answer, the confusion matrix, and what has drifted."""
    yield evaluation_answer(evaluation)
    if evaluation.scores:
        yield from target_view(evaluation.model).score_sections(evaluation.scores, full=full)
    if evaluation.is_training_rows:
        return
    if evaluation.columns:
        changed = [Paragraph(column.description) for column in evaluation.columns if column.description]
        yield Section(
            "columns",
            f"Tested columns ({len(changed) or 'none'} of {len(evaluation.columns)} changed)",
            changed,
        )
    yield _rule_section(evaluation, full=full)


def evaluation_answer(evaluation: Evaluation) -> Section:
    """The first section on an evaluation: whether the model holds, and how well it did."""
    model = evaluation.model
    skipped = f" Another {count(evaluation.skipped_rows)} have no target." if evaluation.skipped_rows else ""
    parts = [Paragraph(f"{counted(evaluation.rows, 'row')}.{skipped}")]
    if evaluation.warning:
        parts.append(Paragraph(f"Warning: {evaluation.warning}", Tone.CAUTION))
    if not evaluation.holds:
        parts.append(Paragraph(" ".join(["The model no longer holds.", *evaluation.failures]), Tone.BAD))
    elif not evaluation.warning:
        sound = (
            "It does no worse than was expected."
            if evaluation.scores
            else "The rows are like those that it learned from."
        )
        parts.append(Paragraph(f"The model holds. {sound}", Tone.GOOD))
    if evaluation.scores:
        parts += target_view(model).score_parts(evaluation.scores)
    else:
        parts.append(Paragraph(f"These rows have no {model.target}, so only their drift is measured."))
    parts += map(aside, evaluation.notes)
    return Section("answer", f"Does {model.name} hold on {evaluation.source}?", parts)


def _rule_section(evaluation: Evaluation, *, full: bool) -> Section:
    target, wording = target_view(evaluation.model), ModelWording(evaluation.model)

    def row(drift: RuleDrift) -> ListingRow:
        rule = drift.rule
        cells = [
            f"{rule.number}: {wording.brief(rule.conditions)}",
            count(drift.support),
            _marked(share_change(drift.share_then, drift.share_now), has_changed=drift.support_changed),
        ]
        if evaluation.scores:
            change = target.level_change(rule.outcome, drift.level, evaluation.weights[rule.number - 1])
            cells.append(_marked(change, has_changed=drift.level_changed))
        return ListingRow(cells)

    changed = [drift for drift in evaluation.drift if drift.has_changed]
    others = [drift for drift in evaluation.drift if not drift.has_changed]
    header = ["Rule", "Rows", "Share of rows"]
    if evaluation.scores:
        header.append(target.level_name)
    parts = folded(header, list(map(row, changed + others)), None if full else RULES_SHOWN, (1, 2, 3))
    if evaluation.scores:
        parts += target.level_notes()
    summary = f"{len(changed)} changed significantly, marked !" if changed else "none changed significantly"
    return Section("rules", f"Rules in training → now ({summary})", parts)


def _marked(change: str, *, has_changed: bool) -> str:
    return CHANGE_MARK + change if has_changed else change
