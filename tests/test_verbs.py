"""A verb is declared once, and its keywords, its command and its stored settings follow from that."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import pytest

from sqlmine import SqlmineError
from sqlmine.api import verbs
from sqlmine.api.database import run
from sqlmine.api.options import Extending, Reading, ScorecardOptions, TreeOptions, require_whole
from sqlmine.api.pipeline import Fit, Method
from sqlmine.base.options import EXTENDING, OF_TREES, Help
from sqlmine.cli import main
from sqlmine.cli.mining import plain_command
from sqlmine.data.building import choose_encodings
from sqlmine.model.models import ProfileModel
from tests.test_sources import TABLE


@dataclass(frozen=True, kw_only=True)
class CensusOptions(Reading):
    per: Annotated[int, Help("Count in units of so many rows.", "N")] = 1

    def __post_init__(self):
        super().__post_init__()
        require_whole("per", self.per, 1)


@verbs.verb(CensusOptions)
def census(options, request):
    """Count the rows of each class."""

    def fit(training):
        dataset = training.dataset
        [rows] = dataset.sums(()).values / dataset.unit / options.per
        notes = [f"{label} has {count:g}." for label, count in zip(dataset.classes, rows, strict=True)]
        return Fit(partial(ProfileModel, algorithm="census"), training.roles, notes)

    return Method(options, choose_encodings, fit)


def names(options):
    return {option.name for option in options.declared()}


def test_a_toy_verb_is_mined_stored_and_shown(duck):
    with duck.holding(TABLE) as db:
        run(census, db, "t", "y", {"per": 4, "exact": True}, name="heads")
        assert list(db.model("heads").model.settings.items()) == [("exact", True), ("per", 4)]
        assert "a has 5." in db.show("heads")
        with pytest.raises(SqlmineError, match="no option 'folds'"):
            run(census, db, "t", "y", {"folds": 2})


def test_a_toy_verb_gets_a_command(duck, cli, monkeypatch):
    monkeypatch.setitem(main.commands, "census", plain_command(census))
    duck.load("t", TABLE)
    usage = cli("census", "--help").stdout
    assert all(part in usage for part in ("Count the rows", "--per N", "--target Y", "--join", "--name"))
    assert "--folds" not in usage
    assert (
        "Saved as heads"
        in cli("census", duck.address, "--target", "y", "--per", 10, "--name", "heads").stdout
    )
    assert "b has 2." in json.loads(cli("show", duck.address, "heads", "--json").stdout)["notes"]
    assert (
        "--per takes a whole number"
        in cli("census", duck.address, "--target", "y", "--per", 0, status=2).stderr
    )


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
