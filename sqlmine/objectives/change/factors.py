"""The columns of which a row's amount is the product."""

from dataclasses import dataclass
from typing import Self

from sqlmine.base import naming
from sqlmine.columns.profiling import Profile
from sqlmine.objectives.change.metrics import Metric
from sqlmine.source.snapshot import Field


@dataclass(frozen=True)
class FactorColumns:
    """The quantity and the price of one, as far as the names of columns say."""

    quantity: Field | None
    price: Field | None
    amount: str
    """What the metric sums, in a word."""

    @classmethod
    def of(cls, profile: Profile, metric: Metric) -> Self:
        """Find them. Only a sum, or a mean for each row or distinct value, has any."""
        numerator, denominator = metric.aggregates
        read = sorted(
            profile.extended.inputs(filter(None, [numerator.argument])) - profile.extended.automatic
        )
        amount = read[0] if len(read) == 1 else "amount"
        if numerator.is_count or numerator.distinct or not (denominator.is_count or denominator.distinct):
            return cls(None, None, amount)
        numbers = [
            column.field
            for column in profile.columns.values()
            if column.type.is_number
            and column.name not in profile.snapshot.withheld
            and [column.name] != read
        ]
        numbers.sort(key=lambda field: field.name not in read)
        quantity = next((field for field in numbers if naming.names_units(field.name)), None)
        price = next((field for field in numbers if naming.names_price(field.name)), None)
        if price and price.name not in read and "profit" in naming.words(amount):
            price = None
        is_money = len(read) > 1 or naming.names_money(amount)
        return cls(quantity, price, amount) if is_money else cls(None, None, amount)
