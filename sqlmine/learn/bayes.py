"""Naive Bayes on levels: learned from counts, and tested in SQL on all the jobs of a share at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from sqlmine.learn.class_weights import Weighing
from sqlmine.learn.levels import Levels, levelling
from sqlmine.learn.validation import Job, Trial
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Floats
from sqlmine.table.frontier import Share, Tally

POINTS_PER_BIT = 4096
"""Log-likelihoods are whole points, so that the database adds them up exactly."""
SMOOTHING_ROWS = 1.0
"""Added to each class, and spread over a feature's levels."""


def try_bayes(table: CodedTable, jobs: Sequence[Job], weighing: Weighing) -> list[Trial]:
    by_share: dict[Share, list[Job]] = defaultdict(list)
    for job in jobs:
        by_share[job.share].append(job)
    trials: dict[Job, Trial] = {}
    for share, own in by_share.items():
        trials |= zip(own, _try_share(table, share, [job.features for job in own], weighing), strict=True)
    return [trials[job] for job in jobs]


def _try_share(
    table: CodedTable, share: Share, candidates: Sequence[Sequence[int]], weighing: Weighing
) -> list[Trial]:
    dialect, classes = table.engine.dialect, len(table.classes)
    features = levelling(table, share.learn).features
    rows = np.sum(list(features[0].units.values()), axis=0) * table.unit
    prior_place = len(features)
    evidence = [
        (place, *entry) for place, levels in enumerate(features) for entry in _likelihoods(levels, rows)
    ]
    evidence.append((prior_place, 0, rows * weighing(rows) + SMOOTHING_ROWS))

    points = dialect.inline_table(
        "evidence",
        ["of_place", "of_code", "guess", "points"],
        [
            (place, level, guess, round(POINTS_PER_BIT * bits))
            for place, level, chances in evidence
            for guess, bits in enumerate(np.log2(chances / chances.min()).tolist())
        ],
    )
    members = dialect.inline_table(
        "chosen",
        ["candidate", "chosen_place"],
        [(number, place) for number, own in enumerate(candidates) for place in (*own, prior_place)],
    )
    levels = "".join(f"{one.sql} AS v{place}, " for place, one in enumerate(features))
    held = (
        f"(SELECT {levels}class, {'weight' if table.weights else 1} AS weight,"
        f" ROW_NUMBER() OVER (ORDER BY class) AS item FROM {table.part(share.test)}) AS held"
    )
    stacked = dialect.stack(held, [*(f"v{place}" for place in range(len(features))), "0"])
    # The best guess rides in the low digits of its points, so that MAX finds both.
    query = f"""
        SELECT candidate, {classes - 1} - best % {classes}, class, SUM(weight) FROM (
            SELECT candidate, class, weight, MAX(total * {classes} + {classes - 1} - guess) AS best FROM (
                SELECT candidate, item, class, weight, guess, SUM(points) AS total FROM ({stacked}) AS stacked
                JOIN {points} ON place = of_place AND code = of_code JOIN {members} ON place = chosen_place
                GROUP BY candidate, item, class, weight, guess
            ) AS summed GROUP BY candidate, item, class, weight
        ) AS guessed GROUP BY candidate, best % {classes}, class"""
    confusions = np.zeros((len(candidates), classes, classes), np.int64)
    for candidate, guess, label, weight in table.engine.rows(query):
        confusions[candidate, int(guess), label] = weight
    nothing = np.zeros(classes, np.int64)
    return [
        Trial([(guess, Tally(nothing, nothing, held)) for guess, held in enumerate(one)])
        for one in confusions
    ]


def _likelihoods(levels: Levels, rows: Floats) -> Iterator[tuple[int, Floats]]:
    """By class, the chance of each level. One that training did not see says nothing."""
    for level, units in levels.units.items():
        yield (
            level,
            (units * levels.table.unit + SMOOTHING_ROWS / len(levels.units)) / (rows + SMOOTHING_ROWS),
        )
