"""Classes by the names that a reader knows them by."""

from sqlmine.base.values import ValueType
from sqlmine.model.models import Model
from sqlmine.model.predictors import Predictor
from sqlmine.model.wording import quoted

LONGEST_FLAG = 24
"""A longer target is not repeated in the names of its classes."""


def class_name(model: Model, label: str) -> str:
    """The name of a class for a reader: `churned` in place of true, and `fraud = 1` in place of 1."""
    is_short = len(str(model.target)) <= LONGEST_FLAG
    if model.target_type is ValueType.BOOLEAN:
        if is_short:
            return class_condition(model, label)
        return "yes" if label == "true" else "no"
    is_flag = isinstance(model, Predictor) and {*model.classes} == {"0", "1"}
    return class_condition(model, label) if is_flag and is_short else label


def class_condition(model: Model, label: str) -> str:
    """What holds for the rows of a class, such as `churned` or `plan = 'free'`."""
    assert model.target is not None
    assert model.target_type is not None
    operand = model.target if model.target in model.target_columns else f"({model.target})"
    if model.target_type is ValueType.BOOLEAN:
        return model.target if label == "true" else f"not {operand}"
    return f"{operand} = {quoted(label, model.target_type)}"


def rated_class(model: Predictor) -> str:
    """The words for the class whose rate stands beside each rule."""
    if model.positive is None:
        return "the predicted class"
    return f'"{class_name(model, model.classes[model.positive])}"'
