"""The arms of an experiment, as a target, and the checks on them."""

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.limits import MAX_ARMS
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.counting.comparisons import SideTotals
from sqlmine.data.tally import ROWS
from sqlmine.source.tables import Expression, Source

ARMS_LISTED = 10


def arm_target(source: Source, arm: str) -> Expression:
    """The target that gives each row's arm. It is an error if there are too many arms, or too few."""
    target = source.expression(arm)
    if target.type is ValueType.OPAQUE:  # the snapshot refuses it
        return target
    value = source.engine.dialect.value(target.sql, target.type)
    arms = f"SELECT DISTINCT {value} AS arm FROM ({source.sql}) AS source LIMIT {MAX_ARMS + 2}"
    [count] = source.engine.row(f"SELECT COUNT(arm) FROM ({arms}) AS arms")
    if count > MAX_ARMS:
        raise SqlmineError(
            f"{target.name} has over {MAX_ARMS} values, which is too many for the arms of an experiment."
        )
    if count == 1:
        raise SqlmineError(
            f"{target.name} has only one value, so there is no arm to compare with the control."
        )
    return target


def control_side(arms: tuple[str, ...], arm_type: ValueType, typed: object) -> int:
    """The place of the control among the arms. A number or a truth value may be spelt in any way."""
    text = str(typed)
    spellings = {"true": 1.0, "false": 0.0}

    def number(spelling: str) -> float | None:
        try:
            return spellings.get(spelling.lower()) if spelling.isalpha() else float(spelling)
        except ValueError:
            return None

    name = match_name(text, arms)
    if name is None and (arm_type.is_number or arm_type is ValueType.BOOLEAN) and number(text) is not None:
        name = next((arm for arm in arms if number(arm) == number(text)), None)
    if name is None:
        listed = ", ".join(f"'{arm}'" for arm in arms[:ARMS_LISTED])
        raise SqlmineError(
            Message(
                "No row is in the arm '{control}' that {option.control} names. The arms are {arms}.",
                control=text,
                arms=listed + (", and more" if len(arms) > ARMS_LISTED else ""),
            )
        )
    return arms.index(name)


def require_measurable(totals: SideTotals) -> None:
    """Refuse an arm in which the metric, or how it varies, is unknown."""
    objective = totals.parted.objective
    metric = objective.metric.text
    sums = (totals.whole(term) for term in (ROWS, "present", "denominators"))
    for arm, rows, present, size in zip(objective.sides, *sums, strict=True):
        if rows < 2:
            raise SqlmineError(
                f"The arm '{arm}' has only one row, which cannot show how {metric} varies."
                " Leave it out in a SELECT, or give a row for each case."
            )
        if present < 2:
            which = "all but one of the rows" if present else "every row"
            raise SqlmineError(
                f"What {metric} reads is NULL in {which} of the arm '{arm}', so it is unknown there."
            )
        if not size:
            raise SqlmineError(
                f"{metric} has no value in the arm '{arm}': its denominator is zero or NULL there."
            )
