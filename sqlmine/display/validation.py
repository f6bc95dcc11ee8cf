"""How a result did on unseen rows: its verdict, what could overturn that, and the scores behind it."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from sqlmine.base.messages import flag
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.roles import Role
from sqlmine.display.document import Paragraph, Section, Tone, listed
from sqlmine.model.models import Model
from sqlmine.objectives.classes.scores import Confusion
from sqlmine.objectives.scores import Validation, Verdict

WOULD_PREDICT = 0.6
"""A column that was left out is named from this AUC on."""
BRINGS_BACK = {Role.IDENTIFIER: flag("nominal"), Role.KEY: flag("numeric")}
FEW_ROWS_PER_VALUE = 50
"""With fewer rows for each value of a dimension, new data may well bring new values."""
NAMES_SHOWN = 3
NOTHING_FOUND = "No group of rows differs reliably from the rest."
NOT_TESTED = Paragraph("It was not tested on unseen rows, so these figures may flatter it.", Tone.CAUTION)

AValidation = TypeVar("AValidation", bound=Validation)


class ScoreRow(NamedTuple):
    """A score on unseen rows, with its 95% interval and what a model that knows nothing would get."""

    measure: str
    value: float
    low: float | None
    high: float | None
    baseline: float


@dataclass(frozen=True)
class ValidationView(ABC, Generic[AValidation]):
    """How one kind of scores on unseen rows is shown."""

    model: Model
    validation: AValidation
    is_constant: bool = False
    """Whether the result gives every row the same answer."""

    only_ranks: ClassVar[str]
    """The verdict, and what follows from it, where the result only ranks."""

    def verdict_parts(self) -> Iterator[Paragraph]:
        """The paragraphs on the verdict: the scores behind it, and what could overturn it."""
        sentence, tone = {
            Verdict.PREDICTS: ("It predicts.", Tone.GOOD),
            Verdict.RANKS: (self.only_ranks, Tone.CAUTION),
            Verdict.GUESSES: ("It is no better than guessing.", Tone.BAD),
        }[self.validation.verdict]
        yield Paragraph(f"{sentence} On unseen rows {self.against_baseline()}", tone)
        yield from self.score_parts()
        if warning := self._leans_on_known_values() or self._left_out_known_values():
            yield Paragraph(f"Warning: {warning}", Tone.CAUTION)

    @abstractmethod
    def against_baseline(self) -> str:
        """The end of a sentence that compares the result with always giving the same answer."""

    @abstractmethod
    def score_parts(self) -> Iterable[Paragraph]:
        """The scores that follow the verdict on the first screen."""

    @abstractmethod
    def section(self, *, full: bool) -> Section:
        """The section with all the scores, and their intervals."""

    @abstractmethod
    def measures(self) -> list[ScoreRow]:
        """The scores, for a table."""

    @property
    def confusion(self) -> Confusion | None:
        """Which classes were taken for which; None if there are no classes."""
        return None

    def json(self) -> dict[str, Any]:
        """The scores and the verdict, as JSON."""
        validation = self.validation
        return {
            "method": validation.method,
            "group_by": validation.group_by,
            "mean_leaves": validation.mean_leaves,
            "verdict": validation.verdict.value,
            "auc": validation.auc.value,
            "auc_interval": [validation.auc.low, validation.auc.high],
        }

    @property
    def heading(self) -> str:
        """The title of its section."""
        return f"On unseen rows ({self.validation.method})"

    @property
    def auc_row(self) -> ScoreRow:
        """The ROC AUC, which every validation has."""
        area = self.validation.auc
        return ScoreRow("auc", area.value, area.low, area.high, 0.5)

    @property
    def auc_text(self) -> str:
        """The ROC AUC with its interval, to start a sentence."""
        area = self.validation.auc
        return f"ROC AUC {area.value:.2f} ({area.low:.2f} to {area.high:.2f})"

    @property
    def caveat(self) -> str:
        """What follows from having found nothing."""
        if self.is_constant:
            return " So the model gives every row the same answer."
        return " Any pattern below may be an accident."

    def _leans_on_known_values(self) -> str | None:
        """A warning if the result tests columns of so many values that new rows may bring others."""
        model = self.model
        tested = {} if self.validation.group_by else model.tested_columns
        many = max(FEWEST_GROUPS, model.row_count / FEW_ROWS_PER_VALUE)
        names = [
            column.name
            for column in model.columns
            if column.name in tested
            and column.role in (Role.NOMINAL, Role.DISTINCT)
            and (column.distinct or 0) >= many
        ]
        if not names:
            return None
        return (
            f"This holds for known values of {listed(names, NAMES_SHOWN)}."
            f" To test on new ones, add {flag('group_by')} {shlex.quote(names[0])}."
        )

    def _left_out_known_values(self) -> str | None:
        """A warning if an id or name that was left out would predict better on known values."""
        least = max(WOULD_PREDICT, self.validation.auc.low)
        left_out = [
            column
            for column in self.model.columns
            if column.role in BRINGS_BACK and (column.auc_alone or 0) >= least
        ]
        if not left_out:
            return None
        # A parent's ids and names all score alike, and its key comes first.
        best = max(left_out, key=lambda column: round(column.auc_alone or 0, 2))
        return (
            f"{best.name} was left out, but by itself has an AUC of {best.auc_alone:.2f} on known values."
            f" If new rows will have such values, add {BRINGS_BACK[best.role]} {shlex.quote(best.name)}."
        )
