"""The one place that decides whether a target is classes or an amount."""

from dataclasses import dataclass

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import Names
from sqlmine.columns.assignment import RoleSettings
from sqlmine.columns.summaries import Summary
from sqlmine.columns.targets import AmountProfile, TargetProfile, is_key, target_is_amount
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.objective import Objective
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.measurements import values_are_amounts
from sqlmine.source.sampling import Emphasis
from sqlmine.source.snapshot import Snapshot


@dataclass(frozen=True)
class ClassesOrAmount(Objective):
    """A target of numbers, until its values have shown which it is."""

    def emphasis(self, population: Snapshot) -> Emphasis:
        assert population.target is not None
        is_amount = values_are_amounts(population.target, population.target_rows)
        return _objective(is_amount).emphasis(population)

    def profiled(self, target: Summary, snapshot: Snapshot) -> tuple[Snapshot, TargetProfile | None]:
        is_amount = target_is_amount(target, snapshot) and not is_key(target)
        return _objective(is_amount).profiled(target, snapshot)

    def settled(self, target: Summary, profile: TargetProfile | None) -> Objective:
        return _objective(isinstance(profile, AmountProfile)).settled(target, profile)


def _objective(is_amount: bool) -> Objective:
    return Amount() if is_amount else Classes()


def classes_or_amount(extended: ExtendedSource, stated: RoleSettings) -> Objective:
    """The objective of a method that takes either: as the user states it, or else as its values will show."""
    target = extended.target
    is_nominal = _names_target(stated.nominal, extended)
    if is_nominal or not (target and target.type.is_number):
        return Classes(is_stated=is_nominal)
    is_count_or_total = extended.backtest and target.is_column  # however small
    return Amount() if is_count_or_total or _names_target(stated.numeric, extended) else ClassesOrAmount()


def only_classes(extended: ExtendedSource, stated: RoleSettings) -> Objective:
    """The objective of a method that needs classes. A target that the user calls an amount is refused."""
    target = extended.target
    is_nominal = _names_target(stated.nominal, extended)
    if target and target.type.is_number and not is_nominal and _names_target(stated.numeric, extended):
        raise SqlmineError(
            Message(
                "{option.numeric} makes {target} an amount, and this method needs classes.",
                target=target.name,
            )
        )
    return Classes(is_stated=is_nominal)


def _names_target(names: Names, extended: ExtendedSource) -> bool:
    """Whether any of the columns is the target, or one that it is computed from."""
    return bool(extended.target and set(extended.source.named(names)) & set(extended.target.reads))
