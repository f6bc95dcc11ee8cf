"""How each objective's outcomes and scores are stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from sqlmine.model.predictors import Predictor
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.amounts.outcomes import AmountOutcome, Forecast
from sqlmine.objectives.amounts.scores import AmountValidation
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.objectives.classes.scores import ClassValidation, Confusion
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import Outcome, pooled
from sqlmine.objectives.scores import Bounds, Estimate, Validation
from sqlmine.store.schema.rules import CLASSES, CONFUSION, RULES
from sqlmine.store.schema.storage import StoredRows
from sqlmine.store.schema.tables import Decoded, Record


class ObjectiveStorage(ABC):
    """Reads and writes what only one objective has. What a row lacks is NULL."""

    @abstractmethod
    def read(self, stored_rows: StoredRows) -> Predicted[Any]:
        """The objective itself."""

    @abstractmethod
    def read_rules(self, stored_rows: StoredRows) -> Sequence[Outcome]:
        """The outcome of each rule."""

    def read_node(self, stored_rows: StoredRows, row: Decoded, below: Sequence[Any]) -> Outcome:
        """The outcome of a tree's inner node, from its row and from the outcomes below it."""
        return pooled(below)

    @abstractmethod
    def read_validation(self, stored_rows: StoredRows) -> Validation | None:
        """The scores on unseen rows, if the model was tested."""

    def rule_cells(self, outcome: Any, model: Predictor) -> Record:
        """The cells of a rule's row that are not attributes of its outcome."""
        return {}

    def class_records(self, rule: int, outcome: Any, model: Predictor) -> Iterable[Record]:
        """A rule's rows of CLASSES."""
        return ()

    def confusion_records(self, validation: Any) -> Iterable[Record]:
        """The rows of CONFUSION."""
        return ()


class ClassStorage(ObjectiveStorage):
    """Classes have a row for each rule and class, and a confusion matrix."""

    def read(self, stored_rows: StoredRows) -> Classes:
        names = tuple(row["class"] for row in stored_rows.groups(CLASSES, "rule")[1])
        return Classes(names, stored_rows.head["target_type"])

    def read_rules(self, stored_rows: StoredRows) -> list[ClassOutcome]:
        names = stored_rows.value("objective").names
        class_rows = stored_rows.groups(CLASSES, "rule")
        outcomes = []
        for row in stored_rows.rows(RULES):
            cells = itemgetter("row_count", "weight", "probability", "held_out_lift")
            rows, weights, probabilities, lifts = zip(*map(cells, class_rows[row["rule"]]), strict=True)
            prediction = names.index(row["prediction"])
            lifts = () if None in lifts else lifts
            outcomes.append(
                ClassOutcome(rows, weights, prediction, probabilities, lifts, summed=row["total"])
            )
        return outcomes

    def read_node(self, stored_rows: StoredRows, row: Decoded, below: Sequence[ClassOutcome]) -> ClassOutcome:
        prediction = stored_rows.value("objective").names.index(row["prediction"])
        return replace(below[0].above(below), prediction=prediction)

    def read_validation(self, stored_rows: StoredRows) -> ClassValidation | None:
        return read_class_validation(stored_rows)

    def rule_cells(self, outcome: ClassOutcome, model: Predictor) -> Record:
        return _lifts(outcome, outcome.prediction, model)

    def class_records(self, rule: int, outcome: ClassOutcome, model: Predictor) -> Iterator[Record]:
        for label, name in enumerate(model.objective.labels):
            yield CLASSES.record(
                rule=rule,
                ordinal=label + 1,
                row_count=outcome.rows[label],
                weight=outcome.weights[label],
                probability=outcome.probabilities[label],
                **{"class": name},
                **_lifts(outcome, label, model),
            )

    def confusion_records(self, validation: ClassValidation | None) -> Iterator[Record]:
        return confusion_records(validation)


class AmountStorage(ObjectiveStorage):
    """An amount needs only the rules' own rows, and the head table's."""

    def read(self, stored_rows: StoredRows) -> Amount:
        return Amount()

    def read_rules(self, stored_rows: StoredRows) -> list[AmountOutcome]:
        return [
            AmountOutcome(
                (row["support"],),
                (row["weight"],),
                row["mean"],
                Forecast(float(row["prediction"]), row["low"], row["high"]),
                summed=row["total"],
            )
            for row in stored_rows.rows(RULES)
        ]

    def read_validation(self, stored_rows: StoredRows) -> AmountValidation | None:
        head = stored_rows.head
        if head["validation"] is None:
            return None
        auc = head.build(Estimate, "validation.auc")
        interval = head.build(Bounds, "validation.r2_interval")
        return head.build(AmountValidation, "validation", auc=auc, r2_interval=interval)


OBJECTIVE_STORAGES: dict[str, ObjectiveStorage] = {Classes.name: ClassStorage(), Amount.name: AmountStorage()}
"""By the name in the head table's column `objective`."""


def _lifts(outcome: ClassOutcome, label: int, model: Predictor) -> Record:
    held_out = outcome.held_out_lifts[label] if outcome.held_out_lifts else None
    return {"lift": outcome.lift(label, model.whole), "held_out_lift": held_out}


def confusion_records(validation: ClassValidation | None) -> Iterator[Record]:
    """The rows of a confusion matrix: its diagonal, and any other cell that is not 0."""
    if validation is None:
        return
    classes = validation.confusion.classes
    for ordinal, (actual, row) in enumerate(zip(classes, validation.confusion.cells, strict=True), 1):
        for predicted, weight in zip(classes, row, strict=True):
            if weight or predicted == actual:
                yield CONFUSION.record(ordinal=ordinal, actual=actual, predicted=predicted, weight=weight)


def read_class_validation(stored_rows: StoredRows) -> ClassValidation | None:
    """The scores of classes on unseen rows, if the result was tested."""
    head = stored_rows.head
    if head["validation"] is None:
        return None
    weights = {(row["actual"], row["predicted"]): row["weight"] for row in stored_rows.rows(CONFUSION)}
    classes = tuple(dict.fromkeys(actual for actual, _ in weights))
    cells = tuple(tuple(weights.get((actual, predicted), 0.0) for predicted in classes) for actual in classes)
    return head.build(
        ClassValidation,
        "validation",
        confusion=Confusion(classes, cells),
        accuracy_interval=head.build(Bounds, "validation.accuracy_interval"),
        auc=head.build(Estimate, "validation.auc"),
    )
