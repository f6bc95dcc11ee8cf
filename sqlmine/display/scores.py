"""Accuracy and confusion in the terminal."""

from collections.abc import Iterator

from sqlmine.display.terminal import Block, Cell, count, counted, grid, heading, percent, text
from sqlmine.model.scores import Confusion, Validation
from sqlmine.model.scoring import Evaluation

MATRIX_CLASSES = 10
"""With more classes, a matrix would not fit and the commonest mistakes are listed."""


def validation_blocks(validation: Validation | None) -> Iterator[Block]:
    if validation is None:
        yield text("") + heading("Not tested on unseen rows (--folds 0).")
        return
    yield heading(f"On unseen rows ({validation.method})")
    yield from _confusion_blocks(validation.confusion)


def evaluation_blocks(evaluation: Evaluation) -> Iterator[Block]:
    yield text(evaluation.model.name, "bold cyan") + text(f" on {evaluation.source}", "bold")
    skipped = (
        f"; {count(evaluation.skipped_rows)} without a target were skipped" if evaluation.skipped_rows else ""
    )
    yield text(f"{counted(evaluation.rows, 'row')}{skipped}.")
    yield ""
    yield from _confusion_blocks(evaluation.confusion)


def _confusion_blocks(confusion: Confusion) -> Iterator[Block]:
    accuracy = text("") + text(f"  Accuracy {percent(confusion.accuracy)}", "bold")
    yield accuracy + text(
        f", against {percent(confusion.majority)} for always answering the commonest class."
    )
    yield ""
    classes, cells = confusion.classes, confusion.cells
    if len(classes) <= MATRIX_CLASSES:
        rows: Iterator[list[Cell]] = (
            [
                label,
                *(
                    text(count(cell), "bold" if column == row else "")
                    for column, cell in enumerate(cells[row])
                ),
            ]
            for row, label in enumerate(classes)
        )
        yield grid(["actual ↓  predicted →", *classes], rows, numbers=range(1, len(classes) + 1))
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
