"""How a result did on unseen rows: its verdict, what could overturn that, and the scores behind it."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from sqlmine.base.messages import flag
from sqlmine.columns.roles import Role
from sqlmine.display.document import Paragraph, Section, Tone, listed
from sqlmine.model.models import Model
from sqlmine.objectives.classes.scores import Confusion
from sqlmine.objectives.scores import SKILL_KEPT, Validation, Verdict

WOULD_PREDICT = 0.6
"""A column that was left out is named from this AUC on."""
BRINGS_BACK = {Role.IDENTIFIER: flag("nominal"), Role.KEY: flag("numeric")}
NAMES_SHOWN = 3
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
        rows = "later" if self.validation.is_forward else "unseen"
        yield Paragraph(f"{sentence} On {rows} rows {self.against_baseline()}", tone)
        yield from self.score_parts()
        if scope := self._holds_for_known_values() or self._holds_for_new_values():
            yield Paragraph(scope, Tone.CAUTION)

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
            "tested_forward": validation.is_forward,
            "known_columns": list(validation.known_columns or ()),
            "auc_on_new_values": validation.auc_on_new_values,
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

    @property
    def nothing_found(self) -> str:
        """What it means that a model is no better than guessing."""
        if self.validation.is_forward:
            return "No pattern held reliably from earlier rows to later ones." + self.caveat
        return "No group of rows differs reliably from the rest." + self.caveat

    def _holds_for_known_values(self) -> str | None:
        """The scores on known and on new values of the labels that the model leans on, if there are any."""
        validation = self.validation
        if not validation.known_columns:
            return None
        first = shlex.quote(validation.known_columns[0])
        return (
            f"This holds for known values of {listed(validation.known_columns, NAMES_SHOWN)}:"
            f" its AUC is {validation.auc.value:.2f} on those,"
            f" and about {validation.auc_on_new_values:.2f} on new ones."
            f" To find what holds for new ones, add {flag('group_by')} {first}."
        )

    def _holds_for_new_values(self) -> str | None:
        """The same two scores, if an id that was left out would predict better on known values."""
        least = max(WOULD_PREDICT, 0.5 + (self.validation.auc.value - 0.5) / SKILL_KEPT)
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
            f"{best.name} was left out, but by itself has an AUC of {best.auc_alone:.2f} on known values,"
            f" where the model has {self.validation.auc.value:.2f} on new ones."
            f" If new rows will have known values, add {BRINGS_BACK[best.role]} {shlex.quote(best.name)}."
        )
