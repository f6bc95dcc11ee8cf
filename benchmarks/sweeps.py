"""Whether a parent's traits get false credit, as the rows for each parent, the parents and the table grow.

python -m benchmarks.sweeps [rows] [parents] [size] [--draws N] [--first SEED]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

from benchmarks.harness import print_table
from benchmarks.known.draws import learned
from benchmarks.known.related import TRAITS, Clients

SWEEPS = {
    "rows": [Clients(100, rows) for rows in (2, 3, 5, 10, 20, 21, 50, 150, 500)],
    "parents": [Clients(count, 30) for count in (5, 8, 12, 19, 20, 50, 500, 5000)],
    "size": [Clients(40, 5), Clients(200, 100), Clients(200, 501), Clients(1000, 1000)],
}
CASES = {
    "a toss each": {},
    "a rate each": {"chances": "rate"},
    "a toss, no id": {"has_id": False},
    "a rate, no id": {"chances": "rate", "has_id": False},
    "found: age": {"driver": "age"},
    "found: amount": {"chances": "rate", "driver": "amount"},
}


def credited_columns(shape, seed):
    """The columns that a model with a positive verdict tests. Every other draw keeps their own names."""
    with learned(shape, seed, keeps_names=seed % 2) as (draw, result, renamed):
        if result.validation.verdict == "no better than guessing":
            return set()
        own_names = dict(zip(renamed(draw.rows), draw.rows, strict=True))
        return {own_names.get(name, name) for name in result.model.tested_columns}


def is_credited(shape, seed):
    """Whether the shape's driver gets credit or, if it has none, any trait."""
    return not credited_columns(shape, seed).isdisjoint([shape.driver] if shape.driver else TRAITS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", default=list(SWEEPS))
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first", type=int, default=1000, help="The tests and all tuning use lower seeds.")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.draws)
    with ProcessPoolExecutor() as pool:
        rows = [
            [
                shape.__name__,
                *(
                    sum(pool.map(partial(is_credited, replace(shape, **case)), seeds))
                    for case in CASES.values()
                ),
            ]
            for sweep in given.sweeps
            for shape in SWEEPS[sweep]
        ]
    print_table([f"of {given.draws} draws", *CASES], rows)


if __name__ == "__main__":
    main()
