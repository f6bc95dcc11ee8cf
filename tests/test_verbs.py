"""A verb is declared once, and its keywords and its stored settings follow from that."""

import pytest

from sqlmine import SqlmineError
from sqlmine.api.options import Extending, ScorecardOptions, TreeOptions
from sqlmine.base.options import EXTENDING, OF_TREES
from tests.test_sources import TABLE


def names(options):
    return {option.name for option in options.declared()}


@pytest.mark.parametrize(
    ("verb", "arguments", "option"),
    [
        ("scorecard", {"target": "y"}, "max_leaves"),
        ("diff", {"metric": "count(*)", "before": "x < 9", "after": "x > 9"}, "horizon"),
        ("violations", {"dependency": "x->y"}, "max_lhs"),
        ("terms", {"column": "y"}, "folds"),
        ("fds", {}, "horizon"),
    ],
)
def test_an_option_that_a_verb_does_not_use_is_unknown(duck, verb, arguments, option):
    with duck.holding(TABLE) as db, pytest.raises(SqlmineError, match=f"no option '{option}'"):
        getattr(db, verb)("t", **arguments, **{option: 2})


def test_settings_keep_their_stored_order():
    options = TreeOptions(seed=1, exact=True, max_depth=2, weight="w", join=True, vocabulary="v.toml")
    assert list(options.stored()) == ["vocabulary", "join", "exact", "weight", "max_depth", "seed"]


def test_advice_knows_which_options_a_command_takes():
    assert set(EXTENDING) == names(Extending)
    assert set(OF_TREES) == names(TreeOptions) - names(ScorecardOptions)
