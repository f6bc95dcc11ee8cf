"""How a result did on unseen rows: its verdict, what could overturn that, and the scores behind it."""

import shlex
from collections.abc import Iterator

from sqlmine.assess.errors import Errors
from sqlmine.base.stats import TOP_SHARE
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.roles import Role
from sqlmine.display.classes import class_name
from sqlmine.display.document import (
    NO_FIGURE,
    Listing,
    ListingRow,
    NumberFormat,
    Paragraph,
    Section,
    SectionPart,
    Tone,
    aside,
    count,
    folded,
    percent,
)
from sqlmine.model.models import Model
from sqlmine.model.predictors import STRAY_ROWS, Predictor
from sqlmine.model.scores import AmountValidation, Confusion, Validation, Verdict
from sqlmine.model.segments import classes_shown

MATRIX_CLASSES = 6
"""With more classes, a matrix would not fit, and each class has its commonest mistake instead."""
CLASSES_SHOWN = 12
WOULD_PREDICT = 0.6
"""A column that was left out is named from this AUC on."""
BRINGS_BACK = {Role.IDENTIFIER: "--nominal", Role.KEY: "--numeric"}
FEW_ROWS_PER_VALUE = 50
"""With fewer rows for each value of a dimension, new data may well bring new values."""
FEW_CASES = 30
"""With fewer rows outside the commonest class, finding nothing says little."""
USEFUL_LIFT = 2
"""From this lift in the top tenth on, a class is said to be ranked. Not tuned."""
NOTHING_FOUND = "No group of rows differs reliably from the rest."
ONLY_RANKS_AMOUNTS = "It only ranks: use its means, not its predictions for single rows."
VERDICTS = {
    Verdict.PREDICTS: ("It predicts.", Tone.GOOD),
    Verdict.RANKS: ("It only ranks risk: use its rates, not its predicted classes.", Tone.CAUTION),
    Verdict.GUESSES: ("It is no better than guessing.", Tone.BAD),
}


def verdict_parts(model: Model) -> Iterator[Paragraph]:
    """The paragraphs on a verdict: the scores behind it, and what could overturn it."""
    validation = model.validation
    if validation is None:
        yield Paragraph("It was not tested on unseen rows, so these figures may flatter it.", Tone.CAUTION)
        return
    sentence, tone = VERDICTS[validation.verdict]
    if isinstance(validation, AmountValidation):
        if validation.verdict is Verdict.RANKS:
            sentence = ONLY_RANKS_AMOUNTS
        yield Paragraph(f"{sentence} On unseen rows {against_the_mean(model, validation)}", tone)
        if validation.verdict is Verdict.GUESSES:
            yield Paragraph(NOTHING_FOUND + _caveat(model))
        else:
            yield Paragraph(explained_and_covered(validation))
    else:
        yield Paragraph(f"{sentence} On unseen rows {against_baseline(model, validation.confusion)}", tone)
        yield from _class_scores(model, validation)
    yield from (
        Paragraph(f"Warning: {warning}", Tone.CAUTION) for warning in _known_value_warnings(model, validation)
    )


def _class_scores(model: Model, validation: Validation) -> Iterator[Paragraph]:
    if validation.verdict is Verdict.GUESSES:
        yield Paragraph(_nothing_found(model, validation))
    elif _leads_with_risk(model, validation):
        yield Paragraph(_top_tenth(model, validation))
    elif isinstance(model, Predictor):
        confusion = validation.confusion
        if model.positive is None:
            yield Paragraph(_recall_of_each(model, confusion))
        else:
            yield from found_and_flagged(model, confusion, model.positive)
        # With two classes, the verdict is already about the rarer one.
        if (
            len(confusion.classes) > 2
            and model.scored_class == confusion.rarest
            and _ranks_rarest(validation)
        ):
            name = confusion.classes[confusion.rarest]
            yield Paragraph(f'It misses most "{name}" rows, but ranks them. {_top_tenth(model, validation)}')


def _ranks_rarest(validation: Validation) -> bool:
    """Whether the predictions miss most of the rarest class, while its rate still tells where it is."""
    confusion = validation.confusion
    cases = sum(confusion.cells[confusion.rarest])
    is_missed = (confusion.recall(confusion.rarest) or 0) < 0.5
    return is_missed and cases >= FEW_CASES and validation.top_tenth_lift >= USEFUL_LIFT


def _recall_of_each(model: Predictor, confusion: Confusion) -> str:
    recalls = {model.classes[label]: confusion.recall(label) for label in classes_shown(model)}
    shares = (f"{name} {percent(recall, 0)}" for name, recall in recalls.items() if recall is not None)
    return f"Of the rows of each class, it finds: {', '.join(shares)}."


def against_the_mean(model: Model, scores: AmountValidation | Errors) -> str:
    """The end of a sentence that compares the mean error with that of always answering the mean."""
    written = NumberFormat.like([0, scores.mae or scores.baseline_mae], model.units.get(str(model.target)))
    error, baseline = written(scores.mae), written(scores.baseline_mae)
    return f"it is off by {error} on average, against {baseline} for always answering the mean."


def explained_and_covered(scores: AmountValidation | Errors) -> str:
    """Sentences on the variance that is explained, and on how often the predicted range holds."""
    explained = ""
    if scores.r2 is not None:
        explained = f"It explains {percent(max(scores.r2, 0), 0)} of the variance (R²). "
    covered = percent(scores.coverage, 0)
    return f"{explained}The range that it predicts holds the true value in {covered} of the rows."


def against_baseline(model: Model, confusion: Confusion) -> str:
    """The end of a sentence that compares the accuracy with always answering the commonest class."""
    commonest = max(zip(map(sum, confusion.cells), confusion.classes, strict=True))[1]
    return (
        f"it is right {percent(confusion.accuracy)} of the time, against {percent(confusion.majority)}"
        f' for always answering "{class_name(model, commonest)}".'
    )


def found_and_flagged(model: Model, confusion: Confusion, label: int) -> Iterator[Paragraph]:
    """A paragraph on a class's recall and precision, where there is anything to say."""
    name = class_name(model, confusion.classes[label])
    recall, precision = confusion.recall(label), confusion.precision(label)
    if precision is None:
        yield Paragraph(f'It never answers "{name}".')
    elif recall is not None:
        yield Paragraph(
            f'It finds {percent(recall, 0)} of the "{name}" rows. Of the rows that it flags,'
            f' {percent(precision, 0)} are "{name}".'
        )


def _leads_with_risk(model: Model, validation: Validation) -> bool:
    """Whether the answer starts with the top tenth, which is measured only for the rarest class."""
    positive = model.positive if isinstance(model, Predictor) else None
    return validation.verdict is Verdict.RANKS and positive in (None, validation.confusion.rarest)


def _nothing_found(model: Model, validation: Validation) -> str:
    if validation.majority == 1:
        return "All the rows that tested it have one class, so nothing could have shown."
    if model.row_count * (1 - validation.majority) < FEW_CASES:
        return "With so few cases, only a very strong pattern could have shown." + _caveat(model)
    return NOTHING_FOUND + _caveat(model)


def _caveat(model: Model) -> str:
    if isinstance(model, Predictor) and not model.conditions:
        return " So the model gives every row the same answer."
    return " Any pattern below may be an accident."


def _top_tenth(model: Model, validation: Validation) -> str:
    confusion = validation.confusion
    if len(confusion.classes) > 2 and sum(confusion.cells[confusion.rarest]) < STRAY_ROWS:
        return f'The class "{confusion.classes[confusion.rarest]}" has too few rows to be tested.'
    return highest_risk(model, confusion, confusion.rarest, validation.top_tenth_lift)


def highest_risk(model: Model, confusion: Confusion, label: int, lift: float) -> str:
    """A sentence on how common a class is in the tenth of the rows with the highest risk."""
    rate = lift * sum(confusion.cells[label]) / confusion.total
    name = class_name(model, confusion.classes[label])
    return (
        f'In the 10% of rows with the highest risk, {percent(rate, 0)} are "{name}":'
        f' {lift:.1f} times the average, and {percent(lift * TOP_SHARE, 0)} of all the "{name}" rows.'
    )


def _known_value_warnings(model: Model, validation: Validation | AmountValidation) -> Iterator[str]:
    """What depends on whether new rows will bring the values that training has seen."""
    tested = model.tested_columns if isinstance(model, Predictor) and not validation.group_by else {}
    many = max(FEWEST_GROUPS, model.row_count / FEW_ROWS_PER_VALUE)
    for column in model.columns:
        name = column.name
        typed = shlex.quote(name)
        auc = column.auc_alone or 0
        if column.role in BRINGS_BACK and auc >= max(WOULD_PREDICT, validation.auc.low):
            yield (
                f"{name} was left out, but by itself has an AUC of {auc:.2f} on known values."
                f" If new rows will have such values, add {BRINGS_BACK[column.role]} {typed}."
            )
        if name in tested and column.role in (Role.NOMINAL, Role.DISTINCT) and (column.distinct or 0) >= many:
            yield f"This holds for known values of {name}. To test on new ones, add --group-by {typed}."


def validation_section(model: Model, validation: Validation | AmountValidation, *, full: bool) -> Section:
    """The section with the scores on unseen rows, and their intervals."""
    title = f"On unseen rows ({validation.method})"
    if isinstance(validation, Validation):
        return Section("confusion", title, _class_detail(model, validation, full=full))
    fit = validation.fit
    auc = validation.auc
    lines = [
        f"R² {fit.value:z.2f}, with a 95% interval of {fit.low:z.2f} to {fit.high:z.2f}. The mean has 0.",
        f"ROC AUC {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}), for telling the rows above the median"
        " from the rest. Chance has 0.5.",
    ]
    return Section("errors", title, list(map(Paragraph, lines)))


def _class_detail(model: Model, validation: Validation, *, full: bool) -> list[SectionPart]:
    low, high = validation.accuracy_interval
    auc = validation.auc
    lines = [
        f"Accuracy {percent(validation.accuracy)}, with a 95% interval of {percent(low)} to {percent(high)}.",
        f"ROC AUC {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}), where 0.5 is chance and 1 perfect.",
    ]
    if validation.verdict is not Verdict.GUESSES and not _leads_with_risk(model, validation):
        lines.append(_top_tenth(model, validation))
    if validation.accuracy_by_row is not None:
        points = 100 * (validation.accuracy_by_row - validation.accuracy)
        effect = f"have flattered it by {points:.1f} points" if points >= 0.05 else "not have flattered it"
        lines.append(f"Testing without the groups would {effect} ({percent(validation.accuracy_by_row)}).")
    return [*map(Paragraph, lines), *confusion_parts(model, validation.confusion, full=full)]


def confusion_parts(model: Model, confusion: Confusion, *, full: bool) -> Iterator[SectionPart]:
    """The confusion matrix or, with many classes, each one's commonest mistake."""
    names = [class_name(model, name) for name in confusion.classes]
    cells = confusion.cells
    scores = [
        [percent(confusion.recall(label)), percent(confusion.precision(label))] for label in range(len(names))
    ]
    if len(names) <= MATRIX_CLASSES:
        header = ["Actual ↓ Predicted →", *names, "Recall", "Precision"]
        rows = [
            ListingRow([name, *map(count, cells[label]), *scores[label]]) for label, name in enumerate(names)
        ]
        yield Listing(header, rows, range(1, len(header)))
    else:
        rows = []
        for label in sorted(range(len(names)), key=lambda label: -sum(cells[label])):
            wrong, other = max((cell, other) for other, cell in enumerate(cells[label]) if other != label)
            mistake = f"{names[other]} ({count(wrong)})" if wrong else "none"
            rows.append(ListingRow([names[label], count(sum(cells[label])), *scores[label], mistake]))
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
