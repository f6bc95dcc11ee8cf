"""Tables that set learners side by side, each with its score and size."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from benchmarks.harness import print_table


class Measured(NamedTuple):
    """How one learner did on one table."""

    score: float
    size: float
    """In terms for sqlmine, and in leaves or rules for a peer."""
    reported: float | None = None
    """The score that sqlmine claimed, where `score` is from rows that it was never given."""

    def text(self, style: str) -> str:
        claim = "" if self.reported is None else f", reported {self.reported:{style}}"
        return f"{self.score:{style}} ({self.size:.1f}){claim}"


def mean_of(tables: Sequence[Measured]) -> Measured:
    """The mean over several tables, which for the size is geometric."""
    scores, sizes, reported = zip(*tables, strict=True)
    size = geometric_mean(max(size, 1) for size in sizes)
    return Measured(fmean(scores), size, None if None in reported else fmean(reported))


def print_comparison(paths: Sequence[Path], learners: dict[str, list[Measured]]) -> None:
    """Print a row for each table and a column for each learner. Any score but an AUC or R² is a share."""
    columns = []
    for name, tables in learners.items():
        style = ".3f" if name.endswith(("AUC", "R²")) else ".2%"
        columns.append([measured.text(style) for measured in (*tables, mean_of(tables))])
    print_table(["table", *learners], zip([*(path.stem for path in paths), "mean"], *columns, strict=True))
