import doctest
import math
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqlmine import SqlmineError, hedges
from sqlmine.hedges import HIGH, LOW, NEUTRAL, HedgeAlgebra, Interval, Word, load_vocabulary
from sqlmine.hedges.ranges import RangeReader

VOCABULARY = load_vocabulary()


def algebra(w, little, possibly, more, very):
    return HedgeAlgebra(w, {"possibly": possibly, "little": little}, {"more": more, "very": very})


def word(text):
    return VOCABULARY.read(text).word


FIRST, SECOND, THIRD = (
    algebra(0.5, 0.4, 0.1, 0.1, 0.4),
    algebra(0.6, 0.3, 0.2, 0.2, 0.3),
    algebra(0.4, 0.25, 0.15, 0.25, 0.35),
)


@st.composite
def algebras(draw):
    weak, strong = (draw(st.lists(st.integers(1, 9), min_size=1, max_size=3)) for _ in range(2))
    weakening, strengthening = (
        {f"{kind}{at}": part / (sum(weak) + sum(strong)) for at, part in enumerate(parts)}
        for kind, parts in (("w", weak), ("s", strong))
    )
    reversing = draw(st.frozensets(st.sampled_from([*weakening, *strengthening])))
    return HedgeAlgebra(draw(st.floats(0.05, 0.95)), weakening, strengthening, reversing)


@pytest.mark.parametrize(
    ("one", "text", "point"),
    [
        (FIRST, "low", 0.25),
        (FIRST, "high", 0.75),
        (FIRST, "possibly high", 0.725),
        (FIRST, "very possibly high", 0.74),
        (THIRD, "low", 0.24),
        (THIRD, "high", 0.64),
        (THIRD, "very low", 0.084),
        (THIRD, "little low", 0.34),
        (THIRD, "very little high", 0.4315),
        (THIRD, "medium", 0.4),
    ],
)
def test_worked_points(one, text, point):
    assert one.point(word(text)) == pytest.approx(point)


@pytest.mark.parametrize(
    ("one", "text", "ends"),
    [
        (SECOND, "very high", (0.88, 1)),
        (SECOND, "possibly high", (0.72, 0.8)),
        (THIRD, "more high", (0.64, 0.79)),
        (THIRD, "little very low", (0.105, 0.14)),
        (HedgeAlgebra(), "medium", (0.375, 0.625)),
    ],
)
def test_worked_intervals(one, text, ends):
    interval = one.interval(word(text))
    assert (interval.low, interval.high) == pytest.approx(ends)


def test_worked_inverses_and_signs():
    assert [str(SECOND.word_at(number, 2)) for number in (0.9, 0.75)] == ["very high", "possibly high"]
    signs = {"low": -1, "very low": -1, "little low": 1, "very possibly high": 1, "very little high": -1}
    assert {text: SECOND.sign(word(text)) for text in signs} == signs


def test_the_module_example():
    assert tuple(doctest.testmod(hedges)) == (0, 3)


@given(algebras(), st.integers(1, 3))
def test_a_level_partitions_the_scale_in_semantic_order(one, level):
    words = one.level(level)
    assert len(words) == 2 * len(one.shares) ** (level - 1)
    assert (words[0][1].low, words[-1][1].high) == (0, 1)
    assert all(left.high == right.low for (_, left), (_, right) in pairwise(words))
    for each, interval in words:
        assert interval == one.interval(each)
        assert interval.width == pytest.approx(one.fuzziness(each))
        assert interval.low < one.point(each) < interval.high
        assert one.word_at(one.point(each), level) == each
        if each.hedges:
            moved = one.point(each) - one.point(Word(each.generator, each.hedges[1:]))
            assert math.copysign(1, moved) == one.sign(each)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"w": 1}, "between 0 and 1"),
        ({"w": math.nan}, "between 0 and 1"),
        ({"weakening": {}}, "needs a weakening hedge"),
        ({"weakening": {"possibly": 0.2, "little": 0.2}}, "add up to 1, not 0.9"),
        ({"weakening": {"possibly": 0.5, "little": 0}}, "above 0"),
        ({"weakening": {"very": 0.5}}, "both weaken and strengthen"),
        ({"reversing": frozenset({"barely"})}, "not a hedge"),
    ],
)
def test_invalid_parameters_are_refused_with_the_reason(arguments, reason):
    with pytest.raises(SqlmineError, match=reason):
        HedgeAlgebra(**arguments)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Very_HIGH", Word(HIGH, ("very",))),
        (" very-high ", Word(HIGH, ("very",))),
        ("extremely cheap", Word(LOW, ("very", "very"))),
        ("slightly\u00a0old", Word(HIGH, ("little",))),
        ("huge", Word(HIGH, ("very",))),
        ("excellent", Word(HIGH, ("very", "very"))),
        ("RẤT THẤP", Word(LOW, ("very",))),
        (unicodedata.normalize("NFD", "rất đắt"), Word(HIGH, ("very",))),
        ("cao hơn", Word(HIGH, ("more",))),
        ("rất ít", Word(LOW, ("very",))),
        ("fairly average", Word(NEUTRAL)),
    ],
)
def test_words_however_they_are_spelt(text, meant):
    assert word(text) == meant


@pytest.mark.parametrize("text", ["", "very", "thigh", "not high", "vrey high", "very " * 7 + "high"])
def test_other_text_is_no_word(text):
    assert VOCABULARY.read(text) is None


def test_written_ranges():
    ranges = {
        "30-40": (30, 40),
        "-5 to -1.5": (-5, -1.5),
        ">= 50": (50, math.inf),
        "65+": (65, math.inf),
        "Under 18": (-math.inf, 18),
    }
    read_range = RangeReader().read
    assert {text: read_range(text) for text in ranges} == {
        text: Interval(*ends) for text, ends in ranges.items()
    }
    assert not any(map(read_range, ["2020-01", "40-30", "2020-10-11", "007-010", "7"]))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("[hedges", "not valid TOML"),
        ("[hedge]", "Did you mean 'hedges'"),
        ("hedges = 3", "must be a table"),
        ("[hedges]\nawfully = 'mighty'", "little, possibly, more, very"),
        ("[words]\nloads = 'plenty'", "not a known word"),
        ("[columns.x]\nrange = [5, 1]", r"\[least, greatest\]"),
        ("[columns.x]\nw = 2", "between 0 and 1"),
        ("[columns.x]\nmu = { very = 1 }", "mu.possibly of x must be a number"),
    ],
)
def test_a_faulty_vocabulary_is_refused_with_the_reason(tmp_path, content, reason):
    (tmp_path / "words.toml").write_text(content)
    with pytest.raises(SqlmineError, match=rf"words.toml.*{reason}"):
        load_vocabulary(tmp_path / "words.toml")
