"""Classes by the names that a reader knows them by."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlmine.base.values import ValueType
from sqlmine.model.models import Model
from sqlmine.wording.conditions import quoted
from sqlmine.wording.events import EventWording, opposite

LONGEST_FLAG = 24
"""A longer target is not repeated in the names of its classes."""


@dataclass(frozen=True)
class ClassNames:
    """Names the classes of a result's target."""

    model: Model
    classes: Collection[str] = ()
    """All the classes, where they are known."""

    def of(self, value: str) -> str:
        """The name of a class: `churned` in place of true, and `fraud = 1` in place of 1."""
        if self._outcome:
            outcome = self._outcome.partition(" in the next ")[0]
            return outcome if value == "true" else opposite(outcome)
        is_short = len(str(self.model.target)) <= LONGEST_FLAG
        if self.model.target_type is ValueType.BOOLEAN:
            if is_short:
                return self.condition(value)
            return "yes" if value == "true" else "no"
        is_flag = self.classes and set(self.classes) <= {"0", "1"}
        return self.condition(value) if is_flag and is_short else value

    @property
    def _outcome(self) -> str | None:
        """The words for a backtest's target, if it is a condition that has any."""
        model = self.model
        is_condition = model.target_type is ValueType.BOOLEAN
        return EventWording(model, model.backtest).outcome if model.backtest and is_condition else None

    def condition(self, value: str) -> str:
        """What holds for the rows of a class, such as `churned` or `plan = 'free'`."""
        model = self.model
        assert model.target is not None
        assert model.target_type is not None
        if self._outcome and value == "true":
            return self._outcome
        operand = model.target if model.target in model.target_columns else f"({model.target})"
        if model.target_type is ValueType.BOOLEAN:
            return model.target if value == "true" else f"not {operand}"
        return f"{operand} = {quoted(value, model.target_type)}"
