"""The first screen of a model that predicts: the question, the verdict, and where the cases are."""

from collections.abc import Iterator, Sequence

from sqlmine.display.classes import class_condition, class_name
from sqlmine.display.columns import warning_parts
from sqlmine.display.document import (
    Bar,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    SectionPart,
    aside,
    count,
    counted,
    listed,
    percent,
)
from sqlmine.display.figures import AmountFigures, Figures
from sqlmine.display.scorecards import leading_lines
from sqlmine.display.validation import verdict_parts
from sqlmine.model.predictors import Predictor, Tree
from sqlmine.model.rules import Outcome
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.segments import MOST_CLASSES, Segment, classes_shown, remainder, segments

FEW_ROWS = 30
"""With fewer, a segment's rate is often 20 points too high: see the benchmark of known truth."""


def predictor_answer(model: Predictor) -> Section:
    """The first section on a predictor: its counts, its verdict, and its leading segments or lines."""
    counts = _amount_counts(model) if model.is_amount else _class_counts(model)
    skipped = f" Another {count(model.skipped_rows)} have no target." if model.skipped_rows else ""
    parts: list[SectionPart] = [
        Paragraph(counts + skipped),
        *_backtest_parts(model),
        *verdict_parts(model),
        *warning_parts(model),
    ]
    if isinstance(model, Scorecard):
        parts += leading_lines(model)
    if chosen := segments(model):
        parts.append(_segment_listing(model, chosen))
    if any(segment.outcome.support < FEW_ROWS for segment in chosen):
        parts.append(aside(f"A segment of under {FEW_ROWS} rows may stand out less in new data."))
    if chosen and model.positive is None and not model.is_amount:
        parts.append(aside("Segments may overlap. For the report on one class, add --positive CLASS."))
    return Section("answer", f"What predicts {model.subject}?", parts)


def _backtest_parts(model: Predictor) -> Iterator[Paragraph]:
    backtest = model.backtest
    if backtest is None:
        return
    first, last = backtest.cutoffs[0], backtest.cutoffs[-1]
    cutoffs = len(backtest.cutoffs)
    taken = f"at {cutoffs} cutoffs, from {first} to {last}" if cutoffs > 1 else f"on {last}"
    text = f"The rows are taken {taken}, and next covers the following {backtest.horizon} days."
    events = backtest.recency[0].rpartition(".")[0]
    idle = f"{count(backtest.inactive_rows)} had no {events} for {backtest.inactive_days} days"
    advice = f"They inflate the accuracy: --active-within {backtest.inactive_days} leaves them out."
    if backtest.new_rows:
        text += f" On {last}, {count(backtest.new_rows)} did not exist yet, and are left out."
    if backtest.inactive_rows:
        text += f" On {last}, {idle}"
        text += ", and are left out." if backtest.active_within else f". {advice}"
    yield Paragraph(text)


def _amount_counts(model: Predictor) -> str:
    mean = AmountFigures(model).written(model.whole.mean)
    weighted = " by weight" if model.is_weighted else ""
    return f"{model.target} averages {mean}{weighted}, over {counted(model.row_count, 'row')}."


def _class_counts(model: Predictor) -> str:
    whole = model.whole

    def share(label: int) -> str:
        cases = whole.rows[label]
        rows = f"{count(cases)} of {count(whole.support)}, {percent(cases / whole.support)}"
        return f"{rows} ({percent(whole.share(label))} by weight)" if model.is_weighted else rows

    if model.positive is not None:
        condition = class_condition(model, model.classes[model.positive])
        return f"{condition}: {share(model.positive)}."
    first, *others = sorted(range(len(model.classes)), key=lambda label: -whole.weights[label])
    named = listed(
        (f"{model.classes[label]} ({percent(whole.share(label))})" for label in others), MOST_CLASSES - 1
    )
    return (
        f"The commonest of {len(model.classes):,} classes is {model.classes[first]}: {share(first)}."
        f" Then come {named}."
    )


def _segment_listing(model: Predictor, chosen: Sequence[Segment]) -> Listing:
    figures = Figures.for_(model)

    def cells(outcome: Outcome, label: int) -> dict[str, str]:
        target_cells = (
            _amount_cells(model, outcome) if model.is_amount else _class_cells(model, outcome, label)
        )
        return {
            "Rows": count(outcome.support),
            **target_cells,
            **{figure.name: figure.text for figure in figures.summed(outcome)},
        }

    def row(words: str, outcome: Outcome, label: int, *, is_muted: bool = False) -> ListingRow:
        return ListingRow([words, *cells(outcome, label).values()], is_muted, bar=Bar(0, outcome.rate(label)))

    rows = [row(_segment_words(model, segment), segment.outcome, segment.label) for segment in chosen]
    label = chosen[0].label
    names = list(cells(model.whole, label))
    numbers = [place for place, name in enumerate(names, 1) if name != "Class"]
    if model.is_amount:
        title = f"Where {model.target} is high or low"
        average = AmountFigures(model).written(model.whole.mean)
    elif model.positive is not None:
        title = f'Where "{class_name(model, model.classes[label])}" is most common'
        average = percent(model.whole.share(label))
    else:
        gathered = {segment.label for segment in chosen}
        for shown in classes_shown(model):
            if shown not in gathered:
                rows.append(row("nowhere in particular: all rows", model.whole, shown, is_muted=True))
        return Listing(["Where each class is most common", *names], rows, numbers, bar_title="Rate")
    if rest := remainder(model, chosen):
        rows.append(row("all other rows", rest, label, is_muted=True))
    bar_title = f"{names[1]}. Dashed: the average, {average}"
    return Listing([title, *names], rows, numbers, model.whole.rate(label), bar_title)


def _segment_words(model: Predictor, segment: Segment) -> str:
    """A segment's conditions. Those of a rule set come with the rule's number, since the order matters."""
    conditions = model.in_words(segment.conditions, brief=True)
    if isinstance(model, Tree):
        return conditions
    if not segment.conditions and len(model.rules) == 2:
        return f"rule 2: all rows but those with {model.in_words(model.rules[0].conditions, brief=True)}"
    if not segment.conditions:
        return f"rule {segment.rule}: the rows that no other rule matches"
    if segment.rule == 1:
        return f"rule 1: {conditions}"
    return f"rule {segment.rule}: {conditions}, if no earlier rule matches"


def _class_cells(model: Predictor, outcome: Outcome, label: int) -> dict[str, str]:
    rate = percent(outcome.share(label))
    share = percent(outcome.weights[label] / model.whole.weights[label], 0)
    if model.positive is None:
        return {"Class": model.classes[label], "Rate": rate, "Share of class": share}
    if model.is_weighted:
        return {"Rate": rate, "Share of cases": share}
    return {
        "Rate": rate,
        f"Of all {count(model.whole.rows[label])}": f"{count(outcome.rows[label])} ({share})",
    }


def _amount_cells(model: Predictor, outcome: Outcome) -> dict[str, str]:
    written = AmountFigures(model).written
    return {"Mean": written(outcome.mean), "Vs. average": written(outcome.rate(0) - model.whole.rate(0), "+")}
