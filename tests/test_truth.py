"""One seeded draw of each shape whose truth is known. `benchmarks.truth` measures the rates."""

import numpy as np
import pytest

from benchmarks.known import signal
from benchmarks.known.draws import learned, told_accuracy
from benchmarks.truth import NOISE, SIGNAL, is_fooled, leaves

pytestmark = [pytest.mark.duckdb, pytest.mark.thorough]


@pytest.mark.parametrize("shape", NOISE)
def test_noise_gets_no_positive_verdict(shape):
    with learned(shape, 0) as (_, result, _):
        assert not is_fooled(result.validation)


@pytest.mark.parametrize("shape", SIGNAL)
@pytest.mark.slow
def test_a_signal_is_learned_nearly_as_if_its_shape_were_told(shape):
    with learned(shape, 1, folds=0) as (draw, result, renamed):
        assert result.evaluate(renamed(draw.fresh)).accuracy > told_accuracy(draw) - 0.03


@pytest.mark.thorough
def test_one_split_among_many_columns_stays_small():
    assert leaves(signal.one_split_in_200, 0) <= (4,)


def test_fresh_rows_of_the_same_kind_are_inside_the_intervals_and_show_no_drift():
    with learned(signal.logistic_300, 0) as (draw, result, renamed):
        evaluation = result.evaluate(renamed(draw.fresh))
        scored = result.predict(renamed(draw.fresh.drop(columns="y")))
    low, high = result.validation.accuracy_interval
    assert low < evaluation.accuracy < high
    assert not any(one.level_changed for one in evaluation.drift)
    rarest = result.model.whole.rarest
    shares = [rule.outcome.rate(rarest) for rule in result.model.rules]
    assert 0 < np.ptp(scored["probability"]) < np.ptp(shares)
