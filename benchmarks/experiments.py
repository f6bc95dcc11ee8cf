"""`experiment` on generated trials: how often its intervals hold, and how often it finds a segment.

python -m benchmarks.experiments
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd

import sqlmine
from benchmarks.harness import print_table

DRAWS, FIRST_SEED = 120, 1000


class Trial(NamedTuple):
    """Its rows have an `arm`, and in `gain` what the treatment adds to each row's expected numerator."""

    rows: pd.DataFrame
    options: dict[str, str]


def people(draw: np.random.Generator, rows: int, villages: int | None = None) -> pd.DataFrame:
    """People in two arms. With villages, whole villages of unequal sizes are dealt, and share a `mood`."""
    village = draw.choice(villages, rows, p=draw.dirichlet([4] * villages)) if villages else np.arange(rows)
    count = villages or rows
    return pd.DataFrame(
        {
            "village": village,
            "arm": draw.permutation(np.arange(count) % 2)[village],
            "mood": draw.normal(0, 1, count)[village],
            "region": draw.choice(["north", "south", "east", "west"], count)[village],
            "age": draw.integers(18, 80, rows),
            "plan": draw.choice(["basic", "plus", "pro"], rows),
        }
    )


def gains(rows: pd.DataFrame, usual: float, extra: float) -> np.ndarray:
    return usual + extra * (rows["plan"] == "pro").to_numpy()


def rate(draw: np.random.Generator, extra: float) -> Trial:
    rows = people(draw, 6000).drop(columns=["village", "mood"])
    gain = gains(rows, 0.03, 0.1 * extra)
    chances = 0.05 + 0.002 * rows["age"] + gain * rows["arm"]
    return Trial(rows.assign(bought=draw.random(len(rows)) < chances, gain=gain), {"metric": "avg(bought)"})


def skewed_mean(draw: np.random.Generator, extra: float) -> Trial:
    rows = people(draw, 6000).drop(columns=["village", "mood"])
    gain = gains(rows, 3, 20 * extra)
    spend = draw.lognormal(3, 1.2, len(rows)) + gain * rows["arm"]
    return Trial(rows.assign(spend=spend, gain=gain), {"metric": "avg(spend)"})


def ratio(draw: np.random.Generator, extra: float) -> Trial:
    rows = people(draw, 3000).drop(columns="village")
    views = draw.geometric(0.1, len(rows))
    gain = gains(rows, 0.02, 0.06 * extra)
    clicks = draw.binomial(views, 0.2 + 0.08 * np.tanh(rows.pop("mood")) + gain * rows["arm"])
    return Trial(rows.assign(views=views, clicks=clicks, gain=gain), {"metric": "sum(clicks) / sum(views)"})


def by_village(draw: np.random.Generator, extra: float) -> Trial:
    rows = people(draw, 4000, villages=40)
    gain = gains(rows, 2, 3 * extra)
    score = 50 + 3 * rows.pop("mood") + draw.normal(0, 8, len(rows)) + gain * rows["arm"]
    return Trial(rows.assign(score=score, gain=gain), {"metric": "avg(score)", "group_by": "village"})


KINDS: dict[str, Callable[[np.random.Generator, float], Trial]] = {
    "a rate": rate,
    "a skewed mean": skewed_mean,
    "a ratio": ratio,
    "a mean, in 40 villages": by_village,
}


class Outcome(NamedTuple):
    """What happened in one draw."""

    arm_holds: bool
    segments: int
    segments_hold: int
    has_real_segment: bool


def outcome(kind: str, extra: float, seed: int) -> Outcome:
    rows, options = KINDS[kind](np.random.default_rng(seed), extra)
    with sqlmine.connect(rows.drop(columns="gain")) as db:
        model = db.experiment(arm="arm", control=0, **options).model

    def holds(estimate, condition: str) -> bool:
        with duckdb.connect() as connection:
            [(truth,)] = connection.from_df(rows).filter(condition).aggregate("avg(gain)").fetchall()
        return estimate.low <= truth <= estimate.high

    held = sum(holds(segment, segment.condition_sql) for segment in model.segments)
    is_real = any(segment.is_real for segment in model.segments)
    return Outcome(holds(model.arms[1], "true"), len(model.segments), held, is_real)


def main() -> None:
    cells = []
    with ProcessPoolExecutor() as pool:
        for kind in KINDS:
            seeds = range(FIRST_SEED, FIRST_SEED + DRAWS)
            even, uneven = (
                np.array(list(pool.map(partial(outcome, kind, extra), seeds))) for extra in (0, 1)
            )
            both = Outcome(*np.concatenate([even, uneven]).sum(axis=0))
            shares = (
                both.arm_holds / (2 * DRAWS),
                both.segments_hold / both.segments,
                even[:, -1].mean(),
                uneven[:, -1].mean(),
            )
            cells.append([kind, *(f"{share:.1%}" for share in shares)])
    print_table(
        [
            "",
            "the arm's interval holds",
            "a segment's holds",
            "even: a real segment",
            "uneven: a real segment",
        ],
        cells,
    )


if __name__ == "__main__":
    main()
