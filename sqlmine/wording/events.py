"""A backtest's rows and target in plain words."""

import re
from dataclasses import dataclass

from sqlmine.base import naming
from sqlmine.model.models import Model
from sqlmine.source.backtest import Backtest
from sqlmine.source.derived import ChildAggregates
from sqlmine.source.derived.measures import Function
from sqlmine.source.joins import key_names
from sqlmine.source.labels import NEXT

COMPARISON = re.compile(
    r"""\s*["`]?(?P<label>[^"`<>=!]+?)["`]?\s*(?:(?P<operator>[<>!=]{1,2})\s*(?P<number>-?[\d.]+))?\s*"""
)
NONE = {("=", 0), ("==", 0), ("<=", 0), ("<", 1)}
ANY = {(">", 0), ("<>", 0), ("!=", 0), (">=", 1)}
OPERATORS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least", "=": "exactly", "==": "exactly"}
OPPOSITES = {"no": "some", "some": "no", "under": "at least", "over": "at most"}
STATISTICS = {"min": "lowest", "max": "highest"}


@dataclass(frozen=True)
class EventWording:
    """The words for what a backtest predicts."""

    model: Model
    backtest: Backtest

    @property
    def row_noun(self) -> str:
        """What one of the rows is, such as a customer."""
        table = self.model.source.rpartition(".")[2]
        if key_names.has_key_word(self.backtest.key) and (subject := key_names.subject(self.backtest.key)):
            return subject.replace("_", " ")
        if self.backtest.flat_table:
            return self.backtest.key
        return _singular(table) if table != "query" else "row"

    @property
    def rows_noun(self) -> str:
        """What several of the rows are."""
        return naming.plural(self.row_noun)

    @property
    def question(self) -> str:
        """The question that the model answers."""
        outcome = self.outcome
        if outcome is None:
            return f"What predicts {self.model.subject}, where {NEXT} is the next {self._days}?"
        if self._comparison and self._comparison["operator"]:
            return f"Which {self.rows_noun} will have {outcome}?"
        return f"What predicts a {self.row_noun}'s {outcome}?"

    @property
    def outcome(self) -> str | None:
        """The target, such as "no order in the next 90 days". None unless it reads just one label."""
        parts = self._comparison
        for child in self.model.derived if parts else ():
            names = {name.casefold(): name for name in child.adds if name.startswith(f"{NEXT}.")}
            if (
                parts
                and isinstance(child, ChildAggregates)
                and (name := names.get(parts["label"].casefold()))
            ):
                words = self._label_words(child, name, parts["operator"], parts["number"])
                return words and f"{words} in the next {self._days}"
        return None

    @property
    def _comparison(self) -> re.Match[str] | None:
        return COMPARISON.fullmatch(str(self.model.target))

    @property
    def _days(self) -> str:
        return "day" if self.backtest.horizon == 1 else f"{self.backtest.horizon} days"

    def _label_words(
        self, child: ChildAggregates, name: str, operator: str | None, number: str | None
    ) -> str | None:
        event = event_noun(child.child[-1])
        condition = self.model.settings.get("next_where")
        only = f" with {condition}" if condition else ""
        events = f"{naming.plural(event)}{only}"
        is_count = child.measures[name].function is Function.COUNT
        statistic, _, column = name.rpartition(".")[2].partition("_")
        amount = (
            f"number of {events}"
            if is_count
            else f"{STATISTICS.get(statistic, statistic)} {column} of {events}"
        )
        if operator is None or number is None:
            return amount
        if is_count and (operator, float(number)) in NONE | ANY:
            return f"{'no' if (operator, float(number)) in NONE else 'some'} {event}{only}"
        if operator not in OPERATORS:
            return None
        bound = f"{OPERATORS[operator]} {number}"
        return f"{bound} {events}" if is_count else f"{bound} as the {amount}"


def event_noun(table: str) -> str:
    """What one of a table's rows is called: an order, or a retail row."""
    return _singular(table) if naming.names_plural(table) else f"{table} row"


def opposite(outcome: str) -> str:
    """The words for the other class of an outcome."""
    first, _, rest = outcome.partition(" ")
    return f"{OPPOSITES[first]} {rest}" if first in OPPOSITES else f"not {outcome}"


def _singular(table: str) -> str:
    return key_names.singulars(table)[0].replace("_", " ")
