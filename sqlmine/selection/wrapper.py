"""The wrapper, which every method shares: of the prefixes of a ranking, take the one that tests best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sqlmine.learn.validation import Classifier, Job, Plan, accuracy
from sqlmine.model.findings import Approximation
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import Coding
from sqlmine.table.frontier import Share
from sqlmine.table.profile import Profile

CROSS_VALIDATED_ROWS = 3000
"""A wrapper learns many models, so it settles for a held-out fifth sooner than a single tree does."""
WRAPPED_ROWS = 20_000
"""Candidates are tested on a sample of this many rows."""
OUTER_PARTS = 5
INNER_PARTS = 4
EVERY_SIZE_TO = 16
"""Beyond this, each size tried is half as large again as the one before."""


@dataclass(frozen=True)
class Ranking:
    """What a filter makes of one training set."""

    scores: Mapping[int, float]
    """By feature, in the order of choice."""
    size: int
    """How many of them the filter itself would keep."""
    sizes: Sequence[int] = ()
    """The prefixes for a wrapper to try; by default, all."""
    core: frozenset[int] | None = None
    approximations: Sequence[Approximation] = ()
    notes: Sequence[str] = ()
    sample_rows: int | None = None
    """The size of the sample that it was made from, if it was."""

    @property
    def settings(self) -> dict[str, int]:
        return {"sample_rows": self.sample_rows} if self.sample_rows else {}

    def prefix(self, size: int) -> tuple[int, ...]:
        return tuple(self.scores)[:size]


class Filter(Protocol):
    def aides(self, profile: Profile, features: Sequence[Coding]) -> Sequence[Coding]:
        """What it needs in the coded table besides the features."""

    def rank(self, table: CodedTable, folds: Sequence[int]) -> Ranking:
        """From the rows of some folds; with no folds, from all rows."""


@dataclass(frozen=True)
class Selected:
    ranking: Ranking
    size: int
    accuracies: Mapping[int, float] = field(default_factory=dict)
    """By size. The best of them is optimistic, since it was chosen for being the best."""

    @property
    def features(self) -> tuple[int, ...]:
        return self.ranking.prefix(self.size)


@dataclass(frozen=True)
class Selector:
    filter: Filter
    classifier: Classifier | None

    def select(self, table: CodedTable, tests: Mapping[tuple[int, ...], Sequence[Share]]) -> list[Selected]:
        """A selection from each set of folds, whose candidates are tried on the shares given for it."""
        rankings = []
        for number, folds in enumerate(tests, 1):
            table.engine.observer.progress(f"Ranking the columns, {number} of {len(tests)}")
            rankings.append(self.filter.rank(table, folds))
        return self.wrap(table, list(zip(rankings, tests.values(), strict=True)))

    def wrap(self, table: CodedTable, rankings: Sequence[tuple[Ranking, Sequence[Share]]]) -> list[Selected]:
        """All the candidates of all the rankings are learned together, in shared queries."""
        if self.classifier is None:
            return [Selected(ranking, ranking.size) for ranking, _ in rankings]
        wanted = [
            {
                size: [Job(share, tuple(sorted(ranking.prefix(size)))) for share in shares]
                for size in _sizes(ranking)
            }
            for ranking, shares in rankings
        ]
        jobs = list(dict.fromkeys(job for sizes in wanted for own in sizes.values() for job in own))
        trials = dict(zip(jobs, self.classifier(table, jobs), strict=True))

        selections = []
        for (ranking, _), sizes in zip(rankings, wanted, strict=True):
            accuracies = {size: accuracy(map(trials.__getitem__, own)) for size, own in sizes.items()}
            selections.append(
                Selected(ranking, max(accuracies, key=accuracies.__getitem__, default=0), accuracies)
            )
        return selections

    def jobs_for(self, table: CodedTable, shares: Sequence[Share]) -> list[Job]:
        """For each share, the features that are selected without a look at its test rows."""
        selections = self.select(table, {share.learn: inner_shares(share) for share in shares})
        return [
            Job(share, tuple(sorted(one.features))) for share, one in zip(shares, selections, strict=True)
        ]


def sample_note(ranking: Ranking, rows: int) -> list[str]:
    if ranking.sample_rows is None:
        return []
    return [
        f"Pairs are from a stratified sample of {ranking.sample_rows:,} of the {rows:,} rows;"
        " --exact uses all."
    ]


def outer_shares(plan: Plan) -> Sequence[Share]:
    """The plan's shares, merged into fewer, since the whole selection is redone in each."""
    if len(plan.shares) <= OUTER_PARTS or plan.folds.period_ends:
        return plan.shares[-OUTER_PARTS:]
    return _dealt(tuple(range(plan.folds.count)), OUTER_PARTS)


def inner_shares(share: Share) -> Sequence[Share]:
    """Tests within a share's own training rows."""
    if len(share.learn) == 1:
        return [Share(share.learn, share.learn)]
    return _dealt(share.learn, INNER_PARTS)


def _dealt(folds: tuple[int, ...], parts: int) -> list[Share]:
    tests = [folds[start::parts] for start in range(min(parts, len(folds)))]
    return [Share(tuple(fold for fold in folds if fold not in test), test) for test in tests]


def _sizes(ranking: Ranking) -> list[int]:
    """Ascending, so that the smaller wins a tie."""
    offered = ranking.sizes or range(1, len(ranking.scores) + 1)
    sizes: list[int] = []
    for size in offered:
        if size <= EVERY_SIZE_TO or not sizes or size >= 1.5 * sizes[-1] or size == offered[-1]:
            sizes.append(size)
    return sizes
