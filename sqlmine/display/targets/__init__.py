"""What is shown of a predictor according to its objective."""

from typing import Any

from sqlmine.display.targets.amounts import AmountView
from sqlmine.display.targets.classes import ClassView
from sqlmine.display.targets.view import TargetView
from sqlmine.model.predictors import Predictor
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.classes.objective import Classes

TARGET_VIEWS: dict[str, type[TargetView[Any, Any]]] = {Classes.name: ClassView, Amount.name: AmountView}


def target_view(model: Predictor) -> TargetView[Any, Any]:
    """The view that suits a model's objective."""
    return TARGET_VIEWS[model.objective.name](model)
