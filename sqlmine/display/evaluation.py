"""A model on new rows: whether it holds, and what has changed."""

from collections.abc import Iterator

from sqlmine.assess.evaluation import Evaluation, RuleDrift
from sqlmine.display.classes import rated_class
from sqlmine.display.document import (
    NO_FIGURE,
    ListingRow,
    Paragraph,
    Section,
    Tone,
    aside,
    count,
    counted,
    folded,
    percent,
)
from sqlmine.display.figures import AmountFigures
from sqlmine.display.rules import RULES_SHOWN
from sqlmine.display.validation import (
    against_baseline,
    against_the_mean,
    confusion_parts,
    explained_and_covered,
    found_and_flagged,
    highest_risk,
)
from sqlmine.model.scores import Confusion, Verdict

CHANGE_MARK = "! "


def evaluation_report(evaluation: Evaluation, *, full: bool = False) -> Iterator[Section]:
    """The sections on an evaluation: its answer, the confusion matrix, and what has drifted."""
    yield evaluation_answer(evaluation)
    if evaluation.confusion:
        yield Section(
            "confusion",
            "Right and wrong",
            list(confusion_parts(evaluation.model, evaluation.confusion, full=full)),
        )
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
    confusion = evaluation.confusion
    skipped = f" Another {count(evaluation.skipped_rows)} have no target." if evaluation.skipped_rows else ""
    parts = [Paragraph(f"{counted(evaluation.rows, 'row')}.{skipped}")]
    if evaluation.warning:
        parts.append(Paragraph(f"Warning: {evaluation.warning}", Tone.CAUTION))
    if not evaluation.holds:
        parts.append(Paragraph(" ".join(["The model no longer holds.", *evaluation.failures]), Tone.BAD))
    elif not evaluation.warning:
        sound = (
            "It does no worse than was expected."
            if confusion or evaluation.errors
            else "The rows are like those that it learned from."
        )
        parts.append(Paragraph(f"The model holds. {sound}", Tone.GOOD))
    if confusion:
        parts.append(Paragraph(f"On these rows {against_baseline(model, confusion)}"))
        parts += _of_the_cases(evaluation, confusion)
    elif errors := evaluation.errors:
        parts.append(Paragraph(f"On these rows {against_the_mean(model, errors)}"))
        parts.append(Paragraph(explained_and_covered(errors)))
    else:
        parts.append(Paragraph(f"These rows have no {model.target}, so only their drift is measured."))
    parts += map(aside, evaluation.notes)
    return Section("answer", f"Does {model.name} hold on {evaluation.source}?", parts)


def _of_the_cases(evaluation: Evaluation, confusion: Confusion) -> Iterator[Paragraph]:
    model = evaluation.model
    lift = evaluation.top_tenth_lift
    if model.positive is None:
        return
    only_ranks = model.validation and model.validation.verdict is Verdict.RANKS
    if lift is not None and (only_ranks or confusion.precision(model.positive) is None):
        yield Paragraph(highest_risk(model, confusion, model.positive, lift))
    else:
        yield from found_and_flagged(model, confusion, model.positive)


def _rule_section(evaluation: Evaluation, *, full: bool) -> Section:
    model = evaluation.model
    written = AmountFigures(model).written

    def row(drift: RuleDrift) -> ListingRow:
        then = drift.rule.outcome
        now = evaluation.weights[drift.rule.number - 1]
        label = model.class_shown(then)
        cells = [
            f"{drift.rule.number}: {model.in_words(drift.rule.conditions, brief=True)}",
            count(drift.support),
            _change(drift.share_then, drift.share_now, is_marked=drift.support_changed),
        ]
        if evaluation.confusion:
            rate = float(now[label] / now.sum()) if now.any() else None
            cells.append(_change(then.share(label), rate, is_marked=drift.confidence_changed))
        elif evaluation.errors:
            mark = CHANGE_MARK if drift.mean_changed else ""
            cells.append(f"{mark}{written(then.mean)} → {written(drift.mean)}")
        return ListingRow(cells)

    changed = [drift for drift in evaluation.drift if drift.has_changed]
    others = [drift for drift in evaluation.drift if not drift.has_changed]
    header = ["Rule", "Rows", "Share of rows"]
    if evaluation.confusion:
        header.append("Rate")
    if evaluation.errors:
        header.append("Mean")
    parts = folded(header, list(map(row, changed + others)), None if full else RULES_SHOWN, (1, 2, 3))
    if evaluation.confusion:
        parts.append(
            aside(
                f"Rate is the share of {rated_class(model)} in a rule's rows, or {NO_FIGURE} if it has none."
            )
        )
    summary = f"{len(changed)} changed significantly, marked !" if changed else "none changed significantly"
    return Section("rules", f"Rules in training → now ({summary})", parts)


def _change(then: float, now: float | None, *, is_marked: bool) -> str:
    mark = CHANGE_MARK if is_marked else ""
    return f"{mark}{percent(then):>6} → {percent(now):>6}"
