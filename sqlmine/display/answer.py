"""The first screen of a tree or a rule set: the question, the verdict, and where the cases are."""

from collections.abc import Iterator, Sequence

from sqlmine.display.classes import class_condition, class_name
from sqlmine.display.columns import leak_warnings
from sqlmine.display.document import Listing, Paragraph, Part, Row, Section, aside, count, listed, percent
from sqlmine.display.validation import verdict_parts
from sqlmine.results.predictors import Predictor, Tree
from sqlmine.results.rules import Outcome
from sqlmine.results.segments import Segment, segments

CLASSES_NAMED = 3


def predictor_answer(model: Predictor) -> Section:
    parts: list[Part] = [Paragraph(_class_counts(model)), *verdict_parts(model), *leak_warnings(model)]
    if chosen := segments(model):
        parts += _segment_parts(model, chosen)
    return Section("answer", f"What predicts {model.subject}?", parts)


def _class_counts(model: Predictor) -> str:
    whole = model.whole

    def share(label: int) -> str:
        cases = whole.rows[label]
        rows = f"{count(cases)} of {count(whole.support)}, {percent(cases / whole.support)}"
        return f"{rows} ({percent(whole.share(label))} by weight)" if model.is_weighted else rows

    skipped = f" Another {count(model.skipped_rows)} have no target." if model.skipped_rows else ""
    if model.positive is not None:
        condition = class_condition(model, model.classes[model.positive])
        return f"{condition}: {share(model.positive)}.{skipped}"
    first, *others = sorted(range(len(model.classes)), key=lambda label: -whole.weights[label])
    named = listed((f"{model.classes[one]} ({percent(whole.share(one))})" for one in others), CLASSES_NAMED)
    return (
        f"The commonest of {len(model.classes):,} classes is {model.classes[first]}: {share(first)}."
        f" Then come {named}.{skipped}"
    )


def _segment_parts(model: Predictor, chosen: Sequence[Segment]) -> Iterator[Part]:
    whole, is_tree = model.whole, isinstance(model, Tree)

    def row(words: str, outcome: Outcome, label: int, *, is_muted: bool = False) -> Row:
        rate, share = outcome.share(label), outcome.weights[label] / whole.weights[label]
        named = [model.classes[label]] * (model.positive is None)
        return Row(
            [words, count(outcome.support), *named, percent(rate), percent(share, 0)], is_muted, bar=rate
        )

    def words(segment: Segment) -> str:
        said = model.in_words(segment.conditions, brief=True)
        return said if is_tree else f"rule {segment.rule}: {said}"

    rows = [row(words(one), one.outcome, one.label) for one in chosen]
    if model.positive is None:
        yield Listing(
            ["Where each class is most common", "Rows", "Class", "Rate", "Share of class"], rows, (1, 3, 4)
        )
    else:
        rest = whole.without([one.outcome for one in chosen])
        rows += [row("all other rows", rest, model.positive, is_muted=True)] if rest.weight > 1e-9 else []
        name, cases = class_name(model, model.classes[model.positive]), count(whole.rows[model.positive])
        share = "Share of all" if model.is_weighted else f"Share of {cases}"
        yield Listing(
            [f'Where "{name}" is most common', "Rows", "Rate", share],
            rows,
            (1, 2, 3),
            whole.share(model.positive),
        )
    if not is_tree:
        yield aside("A rule counts only the rows that earlier rules left.")
