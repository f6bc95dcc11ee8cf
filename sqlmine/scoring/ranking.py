"""The list of whom to call: the scored rows with most at stake, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmine.base.errors import SqlmineError, find_name
from sqlmine.base.messages import Message, flag
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect, Reader
from sqlmine.model.predictors import Predictor
from sqlmine.source.tables import Source, free_name

RANK = "rank"
AT_STAKE = "at_stake"
STAKE_DECIMALS = 4


@dataclass(frozen=True)
class Ranking:
    """How scored rows are ranked, by the names of their columns."""

    top: int
    score: str
    """The probability, or the predicted amount."""
    value: str | None
    """What the score is multiplied by."""
    tie_breakers: Sequence[tuple[str, ValueType]]

    def added_names(self, names: Sequence[str]) -> list[str]:
        """The names of the columns that it adds to these: the rank, and with a value what is at stake."""
        return [free_name(name, names) for name in ([RANK, AT_STAKE] if self.value else [RANK])]

    def sql(self, dialect: Dialect, scored: str, names: Sequence[str]) -> str:
        """A query for the highest rows of the query `scored`, with their rank first and their stake last."""
        rank, *stake = map(dialect.quote, self.added_names(names))
        order = self._order(dialect)
        highest = f"SELECT * FROM (\n{scored}\n) AS scored ORDER BY {order} LIMIT {self.top}"
        items = [f"ROW_NUMBER() OVER (ORDER BY {order}) AS {rank}", *map(dialect.quote, names)]
        items += [f"{dialect.rounded(self._stake(dialect), STAKE_DECIMALS)} AS {name}" for name in stake]
        return f"SELECT {', '.join(items)}\nFROM ({highest}) AS highest\nORDER BY 1"

    def tie_notes(self, engine: Reader, scored: str) -> Iterator[str]:
        """A notice if rows that are left off the list have as much at stake as its last."""
        stake = self._stake(engine.dialect)
        levels = engine.rows(
            f"SELECT COUNT(*) FROM (SELECT {stake} AS stake FROM ({scored}) AS scored) AS stakes"
            f" WHERE stake IS NOT NULL GROUP BY stake ORDER BY stake DESC LIMIT {self.top}"
        )
        above = 0
        for [tied] in levels:
            if above < self.top < above + tied:
                advice = "" if self.value else f" {flag('value')} COLUMN would tell them apart."
                yield (
                    f"{tied:,} rows tie from place {above + 1:,},"
                    f" and only {self.top - above:,} of them are listed.{advice}"
                )
            above += tied

    def _stake(self, dialect: Dialect) -> str:
        factors = (
            dialect.cast(dialect.quote(name), ValueType.DOUBLE)
            for name in filter(None, [self.score, self.value])
        )
        return dialect.value(f"({' * '.join(factors)})", ValueType.DOUBLE)

    def _order(self, dialect: Dialect) -> str:
        stake = self._stake(dialect)
        ties = (
            dialect.sortable(dialect.comparable(dialect.quote(name), kind), kind)
            for name, kind in self.tie_breakers
        )
        return ", ".join([f"CASE WHEN {stake} IS NULL THEN 1 ELSE 0 END", f"{stake} DESC", *ties])


def value_column(model: Predictor, given: Source, typed: str) -> str:
    """The column that the option `value` names: one of the given rows, or one that the model adds to them."""
    return find_name("column", typed, dict.fromkeys([*given.names, *model.recipe.adds]))


def require_numbers(source: Source, name: str) -> None:
    """Refuse a value column that holds anything but numbers."""
    if not source.column(name).type.is_number and source.has_values(name):
        raise SqlmineError(
            Message("{option.value} {name}: it does not hold only numbers. Cast it in a SELECT.", name=name)
        )
