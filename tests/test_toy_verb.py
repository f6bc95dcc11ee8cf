"""A whole new verb, `rms`, with an objective, a result, a stored table and a view of its own.

Only three existing files would have to name it. The fixture `registered` stands in for those edits.
"""

import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import pytest

from sqlmine import SqlmineError
from sqlmine.api.database import run
from sqlmine.api.options import Reading, require_whole
from sqlmine.api.pipeline import Fit, Method
from sqlmine.api.verbs import verb
from sqlmine.base.options import Help
from sqlmine.cli import main
from sqlmine.cli.mining import plain_command
from sqlmine.data.building import choose_encodings
from sqlmine.data.sums import CONSTANT
from sqlmine.data.tally import ROWS, tally_snapshot
from sqlmine.display.document import Paragraph, Section
from sqlmine.display.kinds import VIEWS
from sqlmine.display.view import View
from sqlmine.model.models import Model
from sqlmine.objectives.objective import Objective
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.kinds import LAYOUTS, TABLES
from sqlmine.store.schema.storage import Layout, values_in
from sqlmine.store.schema.tables import INTEGER, NUMBER, Table

SWINGS = {"volts": [3.0, -4.0, 12.0, -5.0, None] * 8, "phase": ["a", "b"] * 20}
RMS = math.sqrt((9 + 16 + 144 + 25) / 4)


@dataclass(frozen=True)
class Squares(Objective):
    def terms(self, rows):
        return {"square": f"{rows.target.sql} * {rows.target.sql}"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Magnitude(Model):
    kind = "magnitude"

    sizes: tuple[float, ...]


class MagnitudeView(View[Magnitude]):
    title = "Magnitude"

    def answer(self):
        return Section(
            "answer", f"How large is {self.model.subject}?", [Paragraph(f"About {self.model.sizes[0]}.")]
        )

    def json_fields(self):
        return {"rms": self.model.sizes[0]}


SIZES = Table("sqlmine_sizes", ordinal=INTEGER, size=NUMBER)


@dataclass(frozen=True, kw_only=True)
class RmsOptions(Reading):
    digits: Annotated[int, Help("Round to so many decimals.", "N")] = 3

    def __post_init__(self):
        super().__post_init__()
        require_whole("digits", self.digits, 0)


@verb(RmsOptions)
def rms(options, request):
    """Give the root of the mean square."""

    def fit(training):
        sums = tally_snapshot(training.roles.profile.snapshot.all_rows, CONSTANT, training.objective)
        size = round(math.sqrt(sums["square"].sum() / sums[ROWS].sum()), options.digits)
        return Fit(partial(Magnitude, algorithm="rms", sizes=(size,)), training.roles)

    return Method(
        options, lambda source, stated: Squares(), lambda roles, objective: choose_encodings(roles), fit
    )


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    # store/schema/kinds.py, where TABLES follows from LAYOUTS
    monkeypatch.setitem(
        LAYOUTS, Magnitude.kind, Layout(Magnitude, SIZES, {**COMMON_FIELDS, "sizes": values_in(SIZES)})
    )
    monkeypatch.setitem(TABLES, SIZES.name, {name: column.type for name, column in SIZES.columns.items()})
    # display/kinds.py
    monkeypatch.setitem(VIEWS, Magnitude.kind, MagnitudeView)
    # cli/mining.py
    monkeypatch.setitem(main.commands, "rms", plain_command(rms))


def test_it_is_mined_stored_and_shown(site):
    with site.holding(SWINGS) as db:
        found = run(rms, db, "t", "volts", {"digits": 2, "exact": True}, name="swing")
        assert (found.model.sizes, found.model.skipped_rows) == ((round(RMS, 2),), 8)
        assert db.model("swing").model == found.model
        assert list(found.model.settings.items()) == [("exact", True), ("digits", 2)]
        assert db.show("swing").startswith("How large is volts in t?\nAbout 6.96.")
        assert "<h1>How large is volts in t?</h1>" in db.show("swing", "html")
        with pytest.raises(SqlmineError, match="no option 'folds'"):
            run(rms, db, "t", "volts", {"folds": 2})
        with pytest.raises(SqlmineError, match="predicts nothing"):
            db.predict("swing", "t")
    assert site.run("SELECT model, size FROM sqlmine_sizes") == [("swing", 6.96)]


def test_it_gets_a_command(duck, cli):
    duck.load("t", SWINGS)
    usage = cli("rms", "--help").stdout
    assert all(part in usage for part in ("Give the root", "--digits N", "--target Y", "--join", "--name"))
    assert "--folds" not in usage
    printed = cli("rms", duck.address, "--target", "volts", "--digits", 1, "--name", "swing").stdout
    assert "About 7.0." in printed
    assert "Saved as swing" in printed
    assert json.loads(cli("show", duck.address, "swing", "--json").stdout)["rms"] == 7.0
    assert cli("show", duck.address, "swing", "--csv").stdout == "ordinal,size\n1,7.0\n"
    assert "swing" in cli("models", duck.address).stdout
    refused = cli("rms", duck.address, "--target", "volts", "--digits", -1, status=2)
    assert "--digits takes a whole number" in refused.stderr
