"""Accuracy, confusion and the verdict in the terminal."""

import shlex
from collections.abc import Iterator

from rich.text import Text

from sqlmine.display.rules import RULES_SHOWN, VALUES_SHOWN
from sqlmine.display.terminal import Block, Cell, count, counted, grid, heading, percent, text
from sqlmine.profile.class_counts import FEWEST_GROUPS
from sqlmine.profile.roles import Role
from sqlmine.results.models import Model
from sqlmine.results.predictors import Predictor
from sqlmine.results.scores import Confusion, Verdict
from sqlmine.scoring.evaluation import Evaluation

MATRIX_CLASSES = 10
"""With more classes, a matrix would not fit and the commonest mistakes are listed."""
WOULD_PREDICT = 0.6
"""A column that was left out is named from this AUC on."""
BRINGS_BACK = {Role.IDENTIFIER: "--nominal", Role.KEY: "--numeric"}
FEW_ROWS_PER_VALUE = 50
"""With fewer rows for each value of a dimension, new data may well bring new values."""
VERDICTS = {
    Verdict.PREDICTS: ("It predicts.", "green"),
    Verdict.RANKS: ("It only ranks risk: use its rates and lifts, not its predicted classes.", "yellow"),
    Verdict.GUESSES: ("It is no better than guessing. Any pattern in it may be an accident.", "red"),
}


def validation_blocks(model: Model) -> Iterator[Block]:
    if (validation := model.validation) is None:
        yield heading("Not tested on unseen rows (--folds 0).")
        return
    yield heading(f"On unseen rows ({validation.method})")
    sentence, colour = VERDICTS[validation.verdict]
    yield text(f"  {sentence}", f"bold {colour}")
    yield _accuracy(validation.confusion, validation.accuracy_interval)
    yield from (text(f"  {line}") for line in validation_lines(model))
    yield from _confusion_blocks(validation.confusion)


def validation_lines(model: Model) -> Iterator[str]:
    validation = model.validation
    assert validation is not None
    area, confusion = validation.auc, validation.confusion
    lift, rarest = validation.top_tenth_lift, confusion.rarest
    rate = lift * sum(confusion.cells[rarest]) / confusion.total
    yield (
        f"ROC AUC {area.value:.2f} ({area.low:.2f} to {area.high:.2f}). In the 10% of rows ranked highest,"
        f" {rate:.0%} are '{confusion.classes[rarest]}': {lift:.1f} times the average."
    )
    if validation.accuracy_by_row is not None:
        points = 100 * (validation.accuracy_by_row - validation.accuracy)
        effect = f"have flattered it by {points:.1f} points" if points >= 0.05 else "not have flattered it"
        yield f"Folds by row would {effect} ({percent(validation.accuracy_by_row)})."
    yield from known_value_lines(model)


def known_value_lines(model: Model) -> Iterator[str]:
    """What depends on whether new rows will bring the values that training has seen."""
    assert model.validation is not None
    tested = model.tested_columns if isinstance(model, Predictor) and not model.validation.group_by else {}
    many = max(FEWEST_GROUPS, model.row_count / FEW_ROWS_PER_VALUE)
    for column in model.columns:
        name, typed, area = column.name, shlex.quote(column.name), column.auc_alone or 0
        if column.role in BRINGS_BACK and area >= max(WOULD_PREDICT, model.validation.auc.low):
            yield (
                f"{name} was left out, but by itself has an AUC of {area:.2f} on known values."
                f" If new rows will have such values, add {BRINGS_BACK[column.role]} {typed}."
            )
        if name in tested and column.role in (Role.NOMINAL, Role.DISTINCT) and (column.distinct or 0) >= many:
            yield f"This holds for known values of {name}. To test on new ones, add --group-by {typed}."


def evaluation_blocks(evaluation: Evaluation) -> Iterator[Block]:
    yield text(evaluation.model.name, "bold cyan") + text(f" on {evaluation.source}", "bold")
    skipped = (
        f"; {count(evaluation.skipped_rows)} without a target were skipped" if evaluation.skipped_rows else ""
    )
    yield text(f"{counted(evaluation.rows, 'row')}{skipped}.")
    yield from map(text, evaluation.notes)
    yield ""
    if not evaluation.holds:
        yield text("  The model no longer holds.", "bold red")
        yield from (text(f"  {failure}") for failure in evaluation.failures)
    if evaluation.confusion:
        yield _accuracy(evaluation.confusion, None)
        yield from _confusion_blocks(evaluation.confusion)
    else:
        yield text(f"  These rows have no {evaluation.model.target}, so only their drift is measured.")
    if evaluation.columns:
        changed = [one for one in evaluation.columns if one.description]
        yield heading(f"Tested columns ({len(changed) or 'none'} of {len(evaluation.columns)} changed)")
        yield from (text(f"  {one.description}") for one in changed)
    yield from _drift_blocks(evaluation)


def _drift_blocks(evaluation: Evaluation) -> Iterator[Block]:
    changed = [one for one in evaluation.drift if one.support_changed or one.confidence_changed]
    summary = f"{len(changed)} changed significantly, marked !" if changed else "none changed significantly"
    yield heading(f"Rules in training → now ({summary})")
    shown = evaluation.drift if len(evaluation.drift) <= RULES_SHOWN else changed[:RULES_SHOWN]

    def change(then: float, now: float | None, marked: bool) -> Text:
        return text(
            f"{percent(then)} → {percent(now) or '-':>6} {'!' if marked else ' '}", "bold red" * marked
        )

    rows: Iterator[list[Cell]] = (
        [
            str(one.rule.number),
            f"{count(one.rule.outcome.support)} → {count(one.support)}",
            change(one.share_then, one.share_now, one.support_changed),
            change(one.rule.outcome.confidence, one.confidence, one.confidence_changed),
            evaluation.model.classes[one.rule.outcome.prediction],
            evaluation.model.in_words(one.rule.conditions, VALUES_SHOWN),
        ]
        for one in shown
    )
    if shown:
        yield grid(["rule", "support", "share of rows  ", "confidence  ", "predicts", "when"], rows, range(4))
    if len(shown) < len(evaluation.drift):
        yield text(f"  --csv lists all {len(evaluation.drift):,} rules", "dim")


def _accuracy(confusion: Confusion, interval: tuple[float, float] | None) -> Text:
    within = f" ({percent(interval[0])} to {percent(interval[1])})" if interval else ""
    against = f"{within}, against {percent(confusion.majority)} for always answering the commonest class."
    return Text.assemble(text(f"  Accuracy {percent(confusion.accuracy)}", "bold"), against)


def _confusion_blocks(confusion: Confusion) -> Iterator[Block]:
    yield ""
    classes, cells = confusion.classes, confusion.cells
    if len(classes) <= MATRIX_CLASSES:
        rows: list[list[Cell]] = []
        for row, label in enumerate(classes):
            counts = (text(count(cell), "bold" * (column == row)) for column, cell in enumerate(cells[row]))
            rows.append([label, *counts, percent(confusion.recall(row)), percent(confusion.precision(row))])
        header = ["actual ↓  predicted →", *classes, "recall", "precision"]
        yield grid(header, rows, range(1, len(header)))
        return
    mistakes = [
        (cell, classes[row], classes[column])
        for row, line in enumerate(cells)
        for column, cell in enumerate(line)
        if cell and row != column
    ]
    worst = sorted(mistakes, key=lambda mistake: -mistake[0])[:MATRIX_CLASSES]
    yield grid(
        ["actual", "mistaken for", "rows"], [(*pair, count(cell)) for cell, *pair in worst], numbers=[2]
    )
