"""The target as the columns are judged against it: as classes, which for an amount are its two halves."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.messages import Message
from sqlmine.columns import shapes
from sqlmine.columns.amounts import Spread, halves_of, spread_of
from sqlmine.columns.summaries import Summary
from sqlmine.columns.weighting import Weighting
from sqlmine.source.measurements import values_are_amounts
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import Source


@dataclass(frozen=True)
class TargetProfile:
    """The classes by whose counts the columns are judged, and what such counts can show."""

    classes: Summary

    likeness: ClassVar[str] = "share their class"
    """What related rows tend to do."""
    leak_auc: ClassVar[float] = 0.95
    """From this AUC on, a column may be a leak."""
    strong_auc: ClassVar[float] = leak_auc
    """From this AUC on, it is worth a note, though a cause can be as strong."""
    sorted_auc: ClassVar[float] = math.inf
    """From this AUC on, a sequence was handed out after the rows were sorted by the target."""
    purity_is_suspect: ClassVar[bool] = True
    """Whether a value whose rows all have one class hints at a leak."""

    def correlation(self, of_classes: float) -> float:
        """The target's intraclass correlation, from that of `classes`."""
        return of_classes

    def weighted(self, snapshot: Snapshot, weighting: Weighting) -> Self:
        """The profile of the same target in rows that have weights."""
        return self


@dataclass(frozen=True)
class AmountProfile(TargetProfile):
    """An amount's two halves, and where its values lie."""

    spread: Spread

    likeness = "have like amounts"
    # An amount is often all but proportional to its cause, as a price is to a weight.
    leak_auc = 0.997  # for the upper half, that takes an R² of about 0.99
    strong_auc = 0.985  # and this one of about 0.95
    sorted_auc = 0.85
    purity_is_suspect = False

    def correlation(self, of_classes: float) -> float:
        """Amounts correlate more than their halves do: Sheppard's formula."""
        return math.sin(math.pi / 2 * of_classes)

    def weighted(self, snapshot: Snapshot, weighting: Weighting) -> Self:
        """A row that counts for many is no lone extreme, so counts change the spread."""
        return replace(self, spread=_checked_spread(snapshot, weighting)) if weighting.are_counts else self


def profile_amount(snapshot: Snapshot) -> tuple[Snapshot, AmountProfile]:
    """Measure a target that is an amount. The snapshot gets a field for its halves."""
    spread = _checked_spread(snapshot)
    snapshot, halves = halves_of(snapshot, spread)
    return snapshot, AmountProfile(halves, spread)


def _checked_spread(snapshot: Snapshot, weighting: Weighting | None = None) -> Spread:
    target = snapshot.target
    assert target is not None
    spread = spread_of(snapshot, target, snapshot.engine.dialect.position(target.sql, target.type), weighting)
    if spread.least == spread.greatest:
        raise SqlmineError(
            f"The target {target.name} is {spread.least:g} in every row, so there is nothing to explain."
        )
    return spread


def is_key(target: Summary) -> bool:
    """Whether a target only names the rows."""
    return target.groups > 2 and shapes.names_rows(target) and not naming.names_measure(target.name)


def target_is_amount(target: Summary, snapshot: Snapshot) -> bool:
    """Whether a target is a measurement. All rows decide, since a sample has too many of the rare values."""
    if not target.is_listed:
        return target.type.is_ordered
    population = snapshot.population
    return values_are_amounts(target.field, population.target_rows if population else target.rows_by_value)


def profile_classes(target: Summary, snapshot: Snapshot, *, declared_nominal: bool) -> TargetProfile:
    """Check that a target's values can be learned as classes."""
    source = snapshot.source
    classes = len(snapshot.population.class_rows) if snapshot.population else target.groups
    if target.distinct == 1:
        raise SqlmineError(
            f"The target {target.name} has one class only ('{target.values[0].text}'), "
            "so there is nothing to tell apart."
        )
    if not declared_nominal and is_key(target):
        advice = Message(" If it is an amount, add {option.numeric} {target}.", target=target.name)
        raise SqlmineError(
            Message(
                "The target {target} is a key: nearly every row has a value of its own."
                " Choose a column with a few classes.{advice}",
                target=target.name,
                advice=advice if target.type.is_number else "",
            )
        )
    if not declared_nominal and target_is_amount(target, snapshot):
        raise SqlmineError(
            Message(
                "The target {target} is a measurement, and this needs classes."
                ' Band it: {option.target} "{banding}", or use CASE in a SELECT.'
                " If its values are classes, add {option.nominal} {target}.",
                target=target.name,
                banding=_banding(target, source),
            )
        )
    if not target.is_listed or classes > MAX_CLASSES or shapes.has_overlong_value(target):
        raise SqlmineError(
            f"The target {target.name} has over {MAX_CLASSES:,} classes, or labels that are too long. "
            "Merge them with CASE in a SELECT."
        )
    return TargetProfile(target)


def _banding(target: Summary, source: Source) -> str:
    """An example of a target that parts a measurement into two classes."""
    assert target.extent is not None
    dialect = source.engine.dialect
    middle = target.values[len(target.values) // 2] if target.is_listed else target.extent[0]
    quoted = target.name in source.names and not target.name.isidentifier()
    name = dialect.quote(target.name).replace('"', '\\"') if quoted else target.name
    return f"{name} > {middle.text if target.type.is_number else dialect.string(middle.text)}"
