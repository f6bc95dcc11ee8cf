"""Verdicts, accuracy and intervals on generated tables whose truth is known, with default options.

python -m benchmarks.truth [noise] [signal] [figures] [--draws N] [--first SEED] [--only SHAPE ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.harness import print_table
from benchmarks.known import blind, later, noise, related, signal
from benchmarks.known.draws import learned, told_accuracy
from sqlmine.base.stats import auc

NOISE = [*noise.SHAPES, *later.NOISE, *related.NOISE, *blind.NOISE]
SIGNAL = [*signal.SHAPES, *later.SIGNAL]
DRAWS = {"noise": 40, "signal": 10, "figures": 200}


def is_fooled(validation):
    """Whether a verdict is positive, without saying that the model knows next to nothing of new ids."""
    is_for_known_ids = validation.known_columns and validation.auc_on_new_values < 0.55
    return validation.verdict != "no better than guessing" and not is_for_known_ids


def on_noise(shape, seed):
    with learned(shape, seed) as (_, result, _):
        return is_fooled(result.validation), len(result.model.rules)


def on_signal(shape, seed):
    with learned(shape, seed) as (draw, result, renamed):
        fresh, validation = result.evaluate(renamed(draw.fresh)).accuracy, result.validation
        low, high = validation.accuracy_interval
        is_positive = validation.verdict != "no better than guessing"
        return fresh, told_accuracy(draw), validation.accuracy, low <= fresh <= high, is_positive


def figures(shape, seed):
    with learned(shape, seed) as (draw, result, renamed):
        evaluation, validation, rules = (
            result.evaluate(renamed(draw.fresh)),
            result.validation,
            result.model.rules,
        )
        area = auc(np.array([rule.outcome.probabilities for rule in rules]), evaluation.weights)
        low, high = validation.accuracy_interval
        drifts = any(one.support_changed or one.level_changed for one in evaluation.drift)
        small = [
            (
                one.rule.outcome.confidence - one.level,
                one.rule.outcome.probabilities[one.rule.outcome.prediction] - one.level,
            )
            for one in evaluation.drift
            if one.rule.outcome.support < 30 and one.support
        ]
        return (
            low <= evaluation.accuracy <= high,
            validation.auc.low <= area <= validation.auc.high,
            drifts,
            small,
        )


def leaves(shape, seed):
    with learned(shape, seed, folds=0) as (_, result, _):
        return (len(result.model.rules),)


def noise_table(run):
    rows = [
        [name, f"{sum(one)} of {len(one)}", f"{fmean(sizes):.1f}"]
        for name, (one, sizes) in run(on_noise, NOISE)
    ]
    print_table(["noise", "positive verdicts", "leaves"], rows)


def signal_table(run):
    rows = [
        [
            name,
            *(f"{fmean(one):.1%}" for one in scores),
            *(f"{sum(one)} of {len(one)}" for one in (held, positive)),
        ]
        for name, (*scores, held, positive) in run(on_signal, SIGNAL)
    ]
    print_table(
        ["signal", "fresh rows", "told the shape", "reported", "interval holds", "positive verdicts"], rows
    )


def figures_table(run):
    rows = []
    for name, (*flags, small) in run(figures, [signal.logistic_300, signal.logistic_2000]):
        gaps = np.mean([gap for own in small for gap in own] or [(0, 0)], axis=0)
        rows.append(
            [name, *(f"{sum(one)} of {len(one)}" for one in flags), *(f"{100 * gap:+.1f}" for gap in gaps)]
        )
    header = [
        "accuracy interval holds",
        "AUC interval holds",
        "false drift",
        "small rules: confidence",
        "probability",
    ]
    print_table(["table", *header], rows)
    for name, [sizes] in run(leaves, [signal.one_split_in_200]):
        print(f"{name}: at most 4 leaves in {sum(size <= 4 for size in sizes)} of {len(sizes)} draws\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(DRAWS))
    parser.add_argument("--draws", type=int)
    parser.add_argument("--first", type=int, default=1000, help="The tests and all tuning use lower seeds.")
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for part in given.parts:
            seeds = range(given.first, given.first + (given.draws or DRAWS[part]))

            def run(measure, shapes, seeds=seeds):
                for shape in shapes:
                    if not given.only or shape.__name__ in given.only:
                        yield (
                            shape.__name__,
                            list(zip(*pool.map(partial(measure, shape), seeds), strict=True)),
                        )

            {"noise": noise_table, "signal": signal_table, "figures": figures_table}[part](run)


if __name__ == "__main__":
    main()
