"""The option `class_weight`: how much a mistake on each class counts."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError, find_name
from sqlmine.base.limits import MAX_CLASS_WEIGHT
from sqlmine.base.messages import Message

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)

ClassWeights = Callable[[Floats], Floats]
"""From a training set's rows per class to the weight of a row of each class. The total stays the same."""


def read_class_weights(option: str | Mapping[Any, float] | None, classes: Sequence[str]) -> ClassWeights:
    """Read the option: "balanced", or weights by label. A class that it does not name weighs 1."""
    if option == "balanced":
        return lambda rows: _normalised(1 / np.where(rows > 0, rows, np.inf), rows)
    stated = np.ones(len(classes))
    weights = _pairs(option) if isinstance(option, str) else option or {}
    for label, weight in weights.items():
        stated[classes.index(find_name("class", str(label), classes))] = _positive(label, weight)
    return lambda rows: _normalised(stated, rows)


def _normalised(weights: Floats, rows: Floats) -> Floats:
    total = float(weights @ rows)
    return weights * (float(rows.sum()) / total) if total else np.ones(len(rows))


def _pairs(text: str) -> dict[str, float]:
    """Parse `LABEL=WEIGHT,...`, where a label may hold commas and equals signs, as `<=50K` does."""
    pairs = {}
    pending = ""
    for part in text.split(","):
        label, equals, weight = (pending + part).rpartition("=")
        if equals and NUMBER.fullmatch(weight.strip()):
            pairs[label.strip()] = float(weight.strip())
            pending = ""
        else:
            pending += part + ","
    if pending:
        raise SqlmineError(
            Message("{option.class_weight} takes 'balanced' or LABEL=WEIGHT,..., not '{text}'.", text=text)
        )
    return pairs


def _positive(label: object, weight: float) -> float:
    if not weight > 0:
        raise SqlmineError(f"The weight of class '{label}' must be above zero, not {weight}.")
    if not 1 / MAX_CLASS_WEIGHT <= weight <= MAX_CLASS_WEIGHT:
        raise SqlmineError(
            f"The weight of class '{label}' must lie between 1/{MAX_CLASS_WEIGHT:,} and "
            f"{MAX_CLASS_WEIGHT:,}. Only the ratios matter, so scale the weights."
        )
    return float(weight)
