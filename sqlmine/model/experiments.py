"""The effects of an experiment's arms, in all rows and in segments."""

from dataclasses import dataclass

from sqlmine.model.models import Model


@dataclass(frozen=True)
class Arm:
    """One arm, with its metric and, unless it is the control, how far that lies from the control's."""

    arm: str
    rows: int
    """For a mean, those that have a value."""
    value: float
    is_share: bool
    """Whether the metric is a share of successes."""
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    """The 95% interval of the effect."""
    cases: str | None = None
    """What the interval takes as its cases, if not rows."""

    @property
    def is_real(self) -> bool:
        """Whether its effect is beyond chance."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


@dataclass(frozen=True)
class EffectSegment:
    """Rows in which an arm's effect differs. It is estimated on rows by which the segment was not chosen."""

    arm: str
    condition_text: str
    condition_sql: str
    support: int
    """All its rows, in the arm and in the control."""
    effect: float
    low: float
    high: float
    rest_effect: float
    """The effect outside the segment."""
    all_rows_effect: float | None
    """The effect in all its rows, which having been chosen may flatter."""
    is_real: bool
    """Whether the effect differs from that outside it by more than chance."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Experiment(Model):
    """An experiment's arms against its control. Its target is the metric."""

    kind = "experiment"

    arms: tuple[Arm, ...]
    """The control is the first."""
    segments: tuple[EffectSegment, ...]

    def segments_of(self, arm: Arm) -> list[EffectSegment]:
        """The segments of one arm, the surest first."""
        return [segment for segment in self.segments if segment.arm == arm.arm]
