"""What is shown of a backtest: when its rows were taken, how each cutoff went, and today's list."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from sqlmine.base.messages import flag
from sqlmine.display.document import (
    NO_FIGURE,
    Listing,
    ListingRow,
    NumberFormat,
    Paragraph,
    Section,
    Tone,
    aside,
    count,
    percent,
)
from sqlmine.display.suggestions import Suggestion, source_argument
from sqlmine.engines import Dialect
from sqlmine.model.predictors import CutoffResult, Predictor
from sqlmine.model.sql import todays_list_sql
from sqlmine.source.backtest import Backtest
from sqlmine.wording.events import EventWording, event_noun

LIST_LENGTH = 100
CUTOFFS_SHOWN = 12
FRESH_DAYS = 1
"""Events that ended longer before the model was learned may be too old to score as of today."""
STANDARD_ERRORS = 2
NOTABLE_MISS = 0.08
"""A cutoff is out of line if its rate is this far from the expected one, beyond so many standard errors."""


@dataclass(frozen=True)
class BacktestView:
    """Shows the backtest of a predictor."""

    model: Predictor
    backtest: Backtest

    @cached_property
    def wording(self) -> EventWording:
        """The words for its rows and its target."""
        return EventWording(self.model, self.backtest)

    def opening(self) -> Iterator[Paragraph]:
        """What a row is, which rows are left out, and whether the cutoffs agree."""
        backtest = self.backtest
        one, several = self.wording.row_noun, self.wording.rows_noun
        first, last = backtest.cutoffs[0], backtest.cutoffs[-1]
        if backtest.has_earlier_cutoffs:
            text = f"A row is one {one} as of one of {len(backtest.cutoffs)} cutoffs, from {first} to {last}."
        else:
            text = f"A row is one {one} as of {last}."
        if backtest.active_rows is not None:
            kept = backtest.active_rows + (0 if backtest.active_within else backtest.inactive_rows)
            text += f" On {last} there were {count(kept)} {several}."
        if backtest.new_rows:
            text += f" Another {count(backtest.new_rows)} came later."
        if backtest.inactive_rows:
            event = event_noun(backtest.recency[0].split(".")[-2])
            idle = (
                f"{count(backtest.inactive_rows)} had no {event} in the {backtest.inactive_days} days before"
            )
            option = f"{flag('active_within')} {backtest.inactive_days}"
            advice = f"They are easy to foretell, and flatter the scores: {option} leaves them out."
            text += f" {idle}, and are left out." if backtest.active_within else f" {idle}. {advice}"
        yield Paragraph(text)
        if missed := [result for result in self.model.by_cutoff if self._is_out_of_line(result)]:
            worst = max(missed, key=lambda result: abs(result.actual - result.expected))
            yield Paragraph(
                "Warning: the rate depends on the cutoff."
                f" On {worst.cutoff} it was {percent(worst.actual, 0)},"
                f" where the model expects {percent(worst.expected, 0)}."
                " Trust its ranking more than its rates.",
                Tone.CAUTION,
            )

    def _is_out_of_line(self, result: CutoffResult) -> bool:
        if not self._has_classes:
            return False
        error = (result.expected * (1 - result.expected) / result.rows) ** 0.5
        return bool(abs(result.actual - result.expected) > NOTABLE_MISS + STANDARD_ERRORS * error)

    @property
    def _has_classes(self) -> bool:
        return len(self.model.objective.labels) > 1

    def sections(self, *, full: bool) -> Iterator[Section]:
        """The section on each cutoff, if there are several."""
        results = self.model.by_cutoff
        if not results:
            return
        shown = results if full else results[-CUTOFFS_SHOWN:]
        header = [
            "Cutoff",
            self.wording.rows_noun.capitalize(),
            "Rate" if self._has_classes else "Mean",
            "Expected",
        ]
        written = percent if self._has_classes else NumberFormat.like(result.actual for result in results)
        rows = []
        for result in shown:
            cells = [result.cutoff, count(result.rows), written(result.actual), written(result.expected)]
            if self._has_classes:
                cells.append(NO_FIGURE if result.auc is None else f"{result.auc:.2f}")
            rows.append(ListingRow(cells))
        header += ["AUC"] if self._has_classes else []
        meaning = "The model learned from all the cutoffs, so these show how they differ, and are no test."
        if len(shown) < len(results):
            meaning += f" These are the last {len(shown)} of {len(results)}."
        yield Section(
            "cutoffs", "At each cutoff", [Listing(header, rows, range(1, len(header))), aside(meaning)]
        )

    def list_section(self, dialect: Dialect) -> Iterator[Section]:
        """For a page, whose reader may have no sqlmine: the query for today's list."""
        if self.model.source_table or dialect.name == self.model.dialect:
            row = ListingRow(
                [f"All {self.wording.rows_noun}, the highest first"], sql=todays_list_sql(self.model, dialect)
            )
            meaning = (
                "This query measures the events as of the day on which it runs. It needs only the database."
            )
            yield Section("today", "Today's list", [Paragraph(meaning), Listing([""], [row])])

    def list_suggestion(self) -> Suggestion:
        """To list the rows with most at stake: today, or when the events ended."""
        options: dict[str, Any] = {"top": LIST_LENGTH}
        if self.backtest.value_column and self._has_classes:
            options["value"] = self.backtest.value_column
        ended = self.backtest.last_event
        if (
            ended
            and (date.fromisoformat(self.model.created_at[:10]) - date.fromisoformat(ended)).days > FRESH_DAYS
        ):
            options["as_of"] = ended
        return Suggestion("predict", [str(self.model.name), source_argument(self.model)], options)
