"""Which classes were taken for which, in words, in a table and as JSON."""

from collections.abc import Iterator
from typing import Any

from sqlmine.base.stats import TOP_SHARE
from sqlmine.display.document import (
    NO_FIGURE,
    Listing,
    ListingRow,
    Paragraph,
    SectionPart,
    aside,
    count,
    folded,
    percent,
)
from sqlmine.display.targets.class_names import ClassNames
from sqlmine.objectives.classes.scores import Confusion

MATRIX_CLASSES = 6
MATRIX_WIDTH = 70
"""With more classes, or names that take more characters across, a matrix would not fit."""
CLASSES_SHOWN = 12


def against_baseline(names: ClassNames, confusion: Confusion) -> str:
    """The end of a sentence that compares the accuracy with always answering the commonest class."""
    commonest = max(zip(map(sum, confusion.cells), confusion.classes, strict=True))[1]
    return (
        f"it is right {percent(confusion.accuracy)} of the time, against {percent(confusion.majority)}"
        f' for always answering "{names.of(commonest)}".'
    )


def found_and_flagged(names: ClassNames, confusion: Confusion, label: int) -> Iterator[Paragraph]:
    """A paragraph on a class's recall and precision, where there is anything to say."""
    name = names.of(confusion.classes[label])
    recall, precision = confusion.recall(label), confusion.precision(label)
    if precision is None:
        yield Paragraph(f'It never answers "{name}".')
    elif recall is not None:
        yield Paragraph(
            f'It finds {percent(recall, 0)} of the "{name}" rows. Of the rows that it flags,'
            f' {percent(precision, 0)} are "{name}".'
        )


def highest_risk(names: ClassNames, confusion: Confusion, label: int, lift: float) -> str:
    """A sentence on how common a class is in the tenth of the rows with the highest risk."""
    rate = lift * sum(confusion.cells[label]) / confusion.total
    name = names.of(confusion.classes[label])
    return (
        f'In the 10% of rows with the highest risk, {percent(rate, 0)} are "{name}":'
        f' {lift:.1f} times the average, and {percent(lift * TOP_SHARE, 0)} of all the "{name}" rows.'
    )


def confusion_parts(names: ClassNames, confusion: Confusion, *, full: bool) -> Iterator[SectionPart]:
    """The confusion matrix or, with many classes or long names, each one's commonest mistake."""
    classes = [names.of(value) for value in confusion.classes]
    cells = confusion.cells
    scores = [
        [percent(confusion.recall(label)), percent(confusion.precision(label))]
        for label in range(len(classes))
    ]
    if len(classes) <= MATRIX_CLASSES and sum(map(len, classes)) + max(map(len, classes)) <= MATRIX_WIDTH:
        header = ["Actual ↓ Predicted →", *classes, "Recall", "Precision"]
        rows = [
            ListingRow([name, *map(count, cells[label]), *scores[label]])
            for label, name in enumerate(classes)
        ]
        yield Listing(header, rows, range(1, len(header)))
    else:
        rows = []
        for label in sorted(range(len(classes)), key=lambda label: -sum(cells[label])):
            wrong, other = max((cell, other) for other, cell in enumerate(cells[label]) if other != label)
            mistake = f"{classes[other]} ({count(wrong)})" if wrong else "none"
            rows.append(ListingRow([classes[label], count(sum(cells[label])), *scores[label], mistake]))
        header = ["Class", "Rows", "Recall", "Precision", "Most often taken for"]
        yield from folded(header, rows, None if full else CLASSES_SHOWN, (1, 2, 3))
    if not all(float(cell).is_integer() for row in cells for cell in row):
        yield aside("The rows are weighted, as the table or its sample is, and the counts are rounded.")
    meaning = (
        "Recall is the share of a class that is found, and precision that of its predictions that are right."
    )
    if any(NO_FIGURE in pair for pair in scores):
        meaning += f" A {NO_FIGURE} means that the class was never predicted, or had no rows."
    yield aside(meaning)


def confusion_json(confusion: Confusion) -> dict[str, Any]:
    """The matrix and its scores, under their keys in JSON."""
    labels = range(len(confusion.classes))
    return {
        "accuracy": confusion.accuracy,
        "majority": confusion.majority,
        "classes": list(confusion.classes),
        "recall": list(map(confusion.recall, labels)),
        "precision": list(map(confusion.precision, labels)),
        "confusion": [list(row) for row in confusion.cells],
    }
