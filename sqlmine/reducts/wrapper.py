"""The wrapper, which every method shares: of the prefixes of a ranking, take the one that tests best."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.messages import flag
from sqlmine.columns.profiling import Profile
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import Encoding
from sqlmine.data.folds import FoldSplit
from sqlmine.data.plans import inner_splits
from sqlmine.data.sums import Rows
from sqlmine.data.trials import Classifier, Job, Trial, accuracy
from sqlmine.model.selection import Approximation, Step
from sqlmine.observer import Progress

WRAPPER_CV_ROWS = 3000
"""A wrapper learns many models, so it settles for a held-out fifth sooner than a single tree does."""
WRAPPER_ROWS = 20_000
"""Candidates are tested on a sample of this many rows."""
SLACK = 0.5
"""See `Ranking.slack`. Tuned on the first 13 tables of `benchmarks.selections`. None is published."""
EVERY_SIZE_TO = 16
"""Beyond this, each size tried is half as large again as the one before."""


@dataclass(frozen=True)
class Ranking:
    """A filter's order of the features, from one training set."""

    scores: Mapping[int, float]
    """Each feature's score, in the order of choice."""
    size: int
    """How many of them the filter itself would keep."""
    sizes: Sequence[int] = ()
    """The prefixes for a wrapper to try; by default, all."""
    core: frozenset[int] | None = None
    approximations: Sequence[Approximation] = ()
    notes: Sequence[str] = ()
    sample_rows: int | None = None
    """The size of the sample that it was made from, if it was."""
    mu_plus: Sequence[float] = ()
    """Each feature's μ⁺, if that gave the order."""
    slack: float = 0.0
    """A wrapper takes the shortest prefix whose accuracy is within this many standard errors of the best."""

    @property
    def settings(self) -> dict[str, int]:
        """What a stored result records about how the ranking was made."""
        return {"sample_rows": self.sample_rows} if self.sample_rows else {}

    def prefix(self, size: int) -> tuple[int, ...]:
        """The first `size` features, in the order of choice."""
        return tuple(self.scores)[:size]

    def jobs(self, size: int, splits: Sequence[FoldSplit]) -> list[Job]:
        """For each split, the job of learning from the first `size` features."""
        return [Job(split, tuple(sorted(self.prefix(size)))) for split in splits]

    def sample_note(self, rows: int) -> list[str]:
        """A note that only a sample of so many `rows` was ranked, if that is so."""
        if not self.sample_rows:
            return []
        size = f"{self.sample_rows:,} of the {rows:,} rows"
        return [f"Pairs are from a stratified sample of {size}; {flag('exact')} uses all."]


class Filter(Protocol):
    """A method that ranks the features without learning a model."""

    def extra_codes(self, profile: Profile, features: Sequence[Encoding]) -> Sequence[Encoding]:
        """The encodings that the method needs in the dataset besides the features."""

    def rank(self, dataset: Dataset, rows: Rows) -> Ranking:
        """Order the features, from these rows alone."""


@dataclass(frozen=True)
class BestPrefix:
    """A ranking, and how many of its first features are selected."""

    ranking: Ranking
    size: int
    accuracies: Mapping[int, float] = field(default_factory=dict)
    """The accuracy of each size tried. The best is optimistic, since it was chosen for being the best."""

    def steps(self, names: Sequence[str]) -> tuple[Step, ...]:
        """The ranked columns as a result's steps. `names` are those of all the features."""
        core = self.ranking.core
        return tuple(
            Step(
                names[feature],
                score,
                self.accuracies.get(size),
                size <= self.size,
                None if core is None else feature in core,
                self.ranking.mu_plus[feature] if self.ranking.mu_plus else None,
            )
            for size, (feature, score) in enumerate(self.ranking.scores.items(), 1)
        )


@dataclass(frozen=True)
class Selector:
    """A filter, and the classifier by which the wrapper tests its prefixes, if there is a wrapper."""

    filter: Filter
    classifier: Classifier | None
    progress: Progress

    def wrap(self, dataset: Dataset, rankings: list[tuple[Ranking, Sequence[FoldSplit]]]) -> list[BestPrefix]:
        """The best prefix of each ranking, tested on the splits beside it. All are learned together."""
        if self.classifier is None:
            return [BestPrefix(ranking, ranking.size) for ranking, _ in rankings]
        wanted = [
            {size: ranking.jobs(size, splits) for size in _sizes(ranking)} for ranking, splits in rankings
        ]
        jobs = list(
            dict.fromkeys(job for sizes in wanted for size_jobs in sizes.values() for job in size_jobs)
        )
        trials = dict(zip(jobs, self.classifier(dataset, jobs), strict=True))

        selections = []
        for (ranking, _), sizes in zip(rankings, wanted, strict=True):
            accuracies = {
                size: accuracy(map(trials.__getitem__, size_jobs)) for size, size_jobs in sizes.items()
            }
            tested = [
                part.fold_sums.test for job in next(iter(sizes.values()), ()) for part in trials[job].parts
            ]
            classes = np.sum(tested, axis=0) * dataset.unit
            selections.append(BestPrefix(ranking, _best_size(ranking, accuracies, classes), accuracies))
        return selections

    def nested_jobs(self, dataset: Dataset, outer: Sequence[FoldSplit]) -> list[Job]:
        """For each outer split, a job with the features that are selected from its training rows alone."""
        rankings = zip(
            rank_each(self.filter, dataset, outer, self.progress), map(inner_splits, outer), strict=True
        )
        selections = self.wrap(dataset, list(rankings))
        return [
            selection.ranking.jobs(selection.size, [split])[0]
            for split, selection in zip(outer, selections, strict=True)
        ]

    def nested_cv_trials(self, dataset: Dataset, outer: Sequence[FoldSplit]) -> list[Trial]:
        """Repeat the selection in each outer split, and score it on that split's test rows."""
        return self.classifier(dataset, self.nested_jobs(dataset, outer)) if self.classifier else []


def rank_each(
    ranker: Filter, dataset: Dataset, splits: Sequence[FoldSplit], progress: Progress
) -> Iterator[Ranking]:
    """Rank the features on the training rows of each split in turn."""
    for number, split in enumerate(splits, 1):
        progress(f"Ranking the columns, {number} of {len(splits)}")
        yield ranker.rank(dataset, split.train)


def _best_size(ranking: Ranking, accuracies: Mapping[int, float], classes: Floats) -> int:
    """The least size whose accuracy is within the ranking's slack of the best.

    `classes` has the test rows of each class.
    """
    if not accuracies:
        return 0
    best = max(accuracies.values())
    rows = max(float(classes.sum()), 1)
    least = best - ranking.slack * math.sqrt(best * (1 - best) / rows)
    if ranking.slack and least <= classes.max() / rows:
        # No set beats the commonest class, as with a rare one, so the accuracy cannot choose.
        return min(accuracies, key=lambda size: abs(size - ranking.size))
    return next(size for size in accuracies if accuracies[size] >= least)


def _sizes(ranking: Ranking) -> list[int]:
    """The sizes of the prefixes to test, ascending so that the smaller wins a tie."""
    offered = ranking.sizes or range(1, len(ranking.scores) + 1)
    sizes: list[int] = []
    for size in offered:
        if size <= EVERY_SIZE_TO or not sizes or size >= 1.5 * sizes[-1] or size == offered[-1]:
            sizes.append(size)
    return sizes
