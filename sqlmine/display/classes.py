"""Classes by the names that a reader knows them by."""

from sqlmine.results.models import Model
from sqlmine.results.predictors import Predictor
from sqlmine.results.wording import quoted
from sqlmine.values import ValueType

LONGEST_FLAG = 24
"""The classes of a boolean target with a longer name are called yes and no."""


def class_name(model: Model, label: str) -> str:
    """`churned` and `not churned` in place of true and false."""
    if model.target_type is not ValueType.BOOLEAN:
        return label
    if len(str(model.target)) > LONGEST_FLAG:
        return "yes" if label == "true" else "no"
    return class_condition(model, label)


def class_condition(model: Model, label: str) -> str:
    """What holds for the rows of a class, such as `churned` or `plan = 'free'`."""
    assert model.target is not None
    assert model.target_type is not None
    operand = model.target if model.target in model.target_columns else f"({model.target})"
    if model.target_type is ValueType.BOOLEAN:
        return model.target if label == "true" else f"not {operand}"
    return f"{operand} = {quoted(label, model.target_type)}"


def rated_class(model: Predictor) -> str:
    """Whose rate stands beside each rule."""
    return (
        "the predicted class"
        if model.positive is None
        else f'"{class_name(model, model.classes[model.positive])}"'
    )
