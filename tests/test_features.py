"""--join: the walk over the keys, and the features of the tables that it reaches, against pandas."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.events import stored
from sqlmine.source.derived.aggregates import aggregates_in
from sqlmine.source.extension import SourceSettings, extend_source
from sqlmine.source.tables import open_source
from sqlmine.source.working_set import WorkingSet
from tests.naive_features import assert_same, feature, with_ages
from tests.support import kept, roles


def bank(seed):
    """Loans on accounts. An account has entries, and holders who have cards. Its branch has audits."""
    draw = random.Random(seed)

    def moments(count):
        drawn = [datetime(2024, 1, 1) + timedelta(hours=6 * draw.randrange(1200)) for _ in range(count)]
        return drawn if seed % 2 else [moment.date() for moment in drawn]

    def amounts(count):
        return [draw.randrange(-500, 9000) / 100 if draw.random() < 0.9 else None for _ in range(count)]

    accounts, branches = range(40), [(region, number) for region in (1, 2, 3) for number in (1, 2, 3, 4)]
    holders = [
        (account, client) for account in accounts for client in draw.sample(range(45), account % 2 + 1)
    ]

    def at_branches(places):
        return dict(zip(("region_no", "branch_no"), map(list, zip(*places, strict=True)), strict=True))

    entries = draw.choices([None, *accounts[3:]], k=500)
    return {
        "loans": {
            "loan_id": list(range(90)),
            "account_id": draw.choices(accounts, k=90),
            "granted": moments(90),
            "principal": amounts(90),
            "y": draw.choices([False, True], k=90),
        },
        "accounts": {"account_id": list(accounts), **at_branches((branches * 4)[:40])},
        "branches": at_branches(branches) | {"size": draw.choices(["small", "large"], k=12)},
        "entries": {
            "entry_id": list(range(500)),
            "account_id": entries,
            "booked": moments(500),
            "amount": amounts(500),
            "kind": draw.choices(["cash", "card", "it's", None], k=500),
        },
        "entry_lines": {
            "entry_id": draw.choices(range(500), k=700),
            "printed": ["30/06/2024"] * 700,
            "tax": amounts(700),
        },
        "holders": {"account_id": [one for one, _ in holders], "client_id": [one for _, one in holders]},
        "clients": {"client_id": list(range(45)), "income": amounts(45)},
        "cards": {"client_id": draw.choices(range(45), k=150), "issued": moments(150), "fee": amounts(150)},
        "audits": at_branches(draw.choices(branches, k=100)) | {"held": moments(100), "score": amounts(100)},
    }


def all_features(site, tables):
    """Each loan with every candidate."""
    for name, columns in tables.items():
        site.load(name, columns)
    settings = SourceSettings(join=True, time="granted", selection="none")
    with site.connect() as db, WorkingSet(db.engine, db.observer):
        extended = extend_source(open_source(db.engine, "loans"), "y", settings)
        rows = pd.DataFrame(list(db.engine.rows(extended.source.sql)), columns=extended.source.names)
    measured = [name for name in rows if name in extended.automatic and not name.startswith("granted.")]
    return rows.set_index("loan_id").sort_index()[measured]


def known_rows(tables):
    """By the name of each table that is reached, the rows that each loan knew of."""
    frames = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    loans = frames["loans"].rename(columns={"loan_id": "row", "granted": "cutoff"})
    loans = loans[["row", "cutoff", "account_id"]].merge(frames["accounts"])
    holders = loans.merge(frames["holders"])

    def up_to_cutoff(pairs, column):
        return with_ages(pairs[pairs[column] <= pairs["cutoff"]], column, "cutoff")

    return {
        "entries": up_to_cutoff(loans.merge(frames["entries"]), "booked"),
        "entry_lines": up_to_cutoff(
            loans.merge(frames["entries"]).merge(frames["entry_lines"]).filter(regex="^(?!amount)"), "booked"
        ),
        "holders": holders.merge(frames["clients"]).rename(
            columns={"income": "client_income", "client_id": "client"}
        ),
        "cards": up_to_cutoff(holders.merge(frames["cards"]), "issued"),
        "audits": up_to_cutoff(loans.merge(frames["audits"]), "held"),
        "account.earlier_loans": up_to_cutoff(loans.merge(frames["loans"]), "granted").query(
            "granted < cutoff"
        ),
    }


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.only_reads
def test_every_feature_equals_pandas(site, seed):
    tables = bank(seed)
    found, known = all_features(site, tables), known_rows(tables)
    for name in found:
        table, _, measure = name.rpartition(".")
        assert_same(found[name], feature(measure, known[table], found.index), name)
    assert {name.rpartition(".")[0] for name in found} == {*known}
    assert len(found.columns) > 120


@pytest.mark.parametrize("seed", range(2))
def test_no_change_after_a_rows_cutoff_changes_its_features(duck, seed):
    tables = bank(seed)
    cutoff = sorted(tables["loans"]["granted"])[45]
    changed = dict(tables)
    for table, column in {
        "entries": "booked",
        "cards": "issued",
        "audits": "held",
        "loans": "granted",
    }.items():
        rows = pd.DataFrame(tables[table], dtype=object)
        later = rows[rows[column] > cutoff]
        amounts = {name: 9999.0 for name in ("amount", "fee", "score", "principal") if name in rows}
        doubled = later[:0] if table in ("loans", "entries") else later[::3]
        rows = pd.concat(
            [
                rows[rows[column] <= cutoff],
                later[:: 1 if table == "entries" else 2].assign(**amounts),
                doubled,
            ]
        )
        changed[table] = rows.to_dict("list")
    later_entries = [moment > cutoff for moment in tables["entries"]["booked"]]
    lines = tables["entry_lines"]
    taxes = zip(lines["entry_id"], lines["tax"], strict=True)
    changed["entry_lines"] = lines | {
        "tax": [9999.0 if later_entries[entry] else tax for entry, tax in taxes]
    }
    before, after = all_features(duck, tables), all_features(duck, changed)
    early = [loan for loan, granted in enumerate(tables["loans"]["granted"]) if granted <= cutoff]
    shared = before.columns.intersection(after.columns)
    pd.testing.assert_frame_equal(after.loc[early, shared], before.loc[early, shared])
    assert len(shared) > 100
    assert "entry_lines.max_tax" in shared
    assert not after[shared].equals(before.loc[after.index, shared])


@pytest.mark.only_reads
def test_the_exported_query_computes_the_features_without_sqlmine(site):
    tables = bank(0)
    lowest = feature("min_amount", known_rows(tables)["entries"], range(90))
    tables["loans"]["y"] = (lowest < 0).tolist()
    for name, columns in tables.items():
        site.load(name, columns)
    with site.connect() as db:
        options = {"time": "granted", "include": "entries.min_amount", "max_leaves": 2, "folds": 0}
        result = db.tree("loans", target="y", join=True, **options)
        query = db.model(result.name).show("query")
    scored = site.run(f"SELECT loan_id, prediction FROM ({query}) AS scored ORDER BY loan_id")
    assert [str(prediction).lower() in ("1", "true") for _, prediction in scored] == tables["loans"]["y"]


def connected(**tables):
    return sqlmine.connect(stored({name: pd.DataFrame(rows) for name, rows in tables.items()}))


def days(numbers):
    return pd.Timestamp("2022-01-01") + pd.to_timedelta(numbers, "D")


def races(seed=0):
    """Drivers whose form drifts, and a table of labels on whether each one's next result is good."""
    draw = np.random.default_rng(seed)
    driver, week = (axis.ravel() for axis in np.mgrid[:30, :100])
    form = np.sin(week / 8 + draw.uniform(0, 6, 30)[driver])
    results = pd.DataFrame({"driver_id": driver, "raced": days(7 * week), "grid": draw.random(3000)})
    results["position"] = (10 + 6 * form + draw.normal(0, 3, 3000)).round()
    labels = pd.DataFrame({"driver_id": driver, "cutoff": days(7 * week - 1), "y": results["position"] < 8})
    return {"drivers": {"driver_id": range(30)}, "results": results, "labels": labels[week % 3 == 0]}


@pytest.mark.parametrize("without", [None, "drivers"])
def test_a_table_of_labels_gets_its_parents_recent_events(without):
    with connected(**{name: rows for name, rows in races().items() if name != without}) as db:
        result = db.tree("labels", target="y", join=True, time="cutoff")
    assert result.importance["column_name"][0].startswith("results.mean_position_last_")
    assert 0.75 < result.validation.auc.value < 0.93
    assert not [name for name in roles(result) if "grid" in name or "labels" in name]


def test_earlier_rows_never_show_their_target():
    tables = bank(0)
    with connected(**tables | {"loans": pd.DataFrame(tables["loans"]).astype({"y": int})}) as db:
        names = roles(db.profile("loans", "y = 1", join=True, time="granted", selection="none"))
    earlier = [name for name in names if ".earlier_loans." in name]
    assert "account.earlier_loans.mean_principal" in earlier
    assert not [name for name in earlier if "y" in name.split(".")[-1].split("_")]


def test_a_date_for_scoring_leaves_a_rows_earlier_rows_as_they_were():
    earlier = "account.earlier_loans.count"
    tables = bank(0)
    tables["loans"]["y"] = (
        feature("count", known_rows(tables)["account.earlier_loans"], range(90)) > 0
    ).tolist()
    with connected(**tables) as db:
        result = db.tree(
            "loans", target="y", join=True, time="granted", include=earlier, max_leaves=2, folds=0
        )
        assert db.evaluate(result.name, "loans", as_of="2030-01-01").accuracy == 1


def sports():
    """Starts of drivers in races. Standings are written with each start, and have lines and appeals."""
    race, driver = (axis.ravel() for axis in np.mgrid[:20, :15])
    rows = {"race_id": race, "driver_id": driver}
    return {
        "races": {"race_id": range(20), "date": days(7 * np.arange(20))},
        "drivers": {"driver_id": range(15)},
        "starts": {
            "start_id": range(300),
            "driver_id": driver,
            "started": days(7 * race),
            "y": race % 3 == 0,
        },
        "standings": {"standing_id": range(300), **rows},
        "standing_lines": {"standing_id": np.arange(600) // 2, "points": np.arange(600)},
        "votes": {"vote_id": range(600), "driver_id": driver.repeat(2), "cast_at": days(7 * race.repeat(2))},
        "vote_lines": {"vote_id": np.arange(1200) // 2, "weight": np.arange(1200)},
        "appeals": {"vote_id": np.arange(400) // 2, "fine": np.arange(400)},
    }


@pytest.mark.parametrize("time", ["started", None])
def test_what_comes_with_a_row_stays_out_at_any_depth(time):
    with connected(**sports()) as db, db.engine.workspace():
        settings = SourceSettings(join=True, time=time, selection="none")
        extended = extend_source(open_source(db.engine, "starts"), "y", settings)
        rows = pd.DataFrame(list(db.engine.rows(extended.source.sql)), columns=extended.source.names)
    earlier_races = rows["start_id"] // 15
    for table, each in {"standings": 1, "votes": 2, "vote_lines": 4}.items():
        assert rows[f"{table}.count"].tolist() == (each * earlier_races).tolist()
    assert "standing_lines, appeals are not counted: no date in it" in " ".join(extended.notes)


def transfers():
    """Customers whose accounts send money to each other. The transfers are dated by integers."""
    draw = np.random.default_rng(0)
    return {
        "customers": {"customer_id": range(60), "y": draw.random(60) < 0.5},
        "accounts": {"account_id": range(120), "customer_id": np.arange(120) // 2},
        "transfers": {
            "from_account_id": draw.integers(0, 120, 3000),
            "to_account_id": draw.integers(0, 120, 3000),
            "day": days(draw.integers(0, 300, 3000)).strftime("%Y%m%d").astype(int),
            "amount": draw.integers(1, 100, 3000),
        },
    }


@pytest.mark.parametrize(
    ("tables", "table", "options"),
    [
        (bank(0), "loans", {"target": "y", "time": "granted"}),
        (transfers(), "customers", {"target": "y", "as_of": "2022-06-30"}),
        (
            transfers(),
            "customers",
            {
                "target": "next.transfers_as_to_account.count > next.transfers_as_from_account.count",
                "horizon": 60,
                "next_where": "amount > 50",
            },
        ),
    ],
)
def test_a_stored_model_has_each_path_as_it_was_learned(tables, table, options):
    with connected(**tables) as db:
        result = db.select(table, join=True, method="g3", **options)
        assert db.model(result.name).model.recipe == result.model.recipe
    assert len(aggregates_in(result.model.recipe)) > 1


def test_a_serial_number_of_ten_digits_is_no_date():
    tables = bank(0)
    tables["vouchers"] = {"account_id": np.arange(200) % 40, "voucher": 1_600_000_000 + np.arange(200)}
    with connected(**tables) as db:
        assert "vouchers.count" not in roles(db.profile("loans", "y", join=True, time="granted"))


def seasons():
    """Players who are known by a name beside their `id`, some of whom have died, and their seasons."""
    player, year = (axis.ravel() for axis in np.mgrid[:40, 2000:2010])
    has_died = np.arange(40) % 2 == 0
    people = pd.DataFrame({"id": range(40), "player_id": [f"p{number}" for number in range(40)]})
    people["birth_year"] = 1970 + people["id"] % 9
    people["death_year"] = (2012 + people["id"] % 5).astype("Int64").where(has_died)
    people["death_city"] = pd.Series(["Bern", "Graz", "Linz", "Sion", "Ulm"] * 8).where(has_died)
    keys = {"player_id": people["player_id"][player].to_numpy(), "year": year}
    return {"people": people, "batting": keys | {"runs": year % 7}, "pay": keys | {"y": player % 3 == 0}}


def test_rows_that_are_dated_by_year_never_count_before_their_year_has_ended():
    with connected(**seasons()) as db:
        said = " ".join(db.profile("pay", "y", join=True).model.notes)
        options = {"derive": "cutoff=make_date(year, 6, 30)", "as_of": "cutoff"}
        model = db.select("pay", target="y", join=True, method="g3", include="batting.count", **options).model
        counts = db.engine.rows(f'SELECT DISTINCT year - "batting.count" FROM ({model.source_sql})')
    assert "batting is not counted: its rows may follow year" in said
    assert counts == [(2000,)]


@pytest.mark.parametrize("options", [{}, {"derive": "cutoff=make_date(year, 6, 30)", "as_of": "cutoff"}])
def test_a_later_year_is_left_out_with_what_is_filled_in_then(options):
    with connected(**seasons()) as db:
        found = roles(db.profile("pay", "y", join=True, **options))
    assert {name for name in found if found[name] == "later"} == {"player.death_year", "player.death_city"}


def test_a_table_for_a_few_of_the_rows_is_joined_if_its_key_is_stated():
    surveys = {"loan_id": range(30), "household": ["single", "couple", "family"] * 10}
    with connected(loans=bank(0)["loans"], surveys=surveys) as db:
        assert "survey.household" in roles(db.profile("loans", "y", key="surveys.loan_id=loans.loan_id"))


def test_the_report_names_the_tables_that_do_not_count():
    tables = bank(0)
    undated = {"account_id": [1, 1, 1, 1, 2, 2, 2], "weight": range(7)}
    with connected(**tables, notes=undated, weather={"rain": [1, 2]}) as db:
        said = " ".join(db.profile("loans", "y", join=True, time="granted").model.notes)
    assert "notes is not counted: no date in it shows which of its rows were known by granted" in said
    assert "weather is not reached" in said


def test_a_parent_with_a_key_of_two_columns_is_joined():
    with connected(**bank(0)) as db:
        result = db.profile("loans", "y", join=True, no_derive=True)
    assert ("branch.size" in kept(result), result.model.notes) == (True, ())


def test_a_joined_date_after_the_rows_own_is_left_out():
    draw = np.random.default_rng(0)
    debut, player = draw.integers(0, 200, 100), draw.integers(0, 100, 1000)
    players = {"player_id": range(100), "debut": days(debut), "final_game": days(debut + 700)}
    games = {"player_id": player, "played": days(debut[player] + draw.integers(0, 700, 1000))}
    with connected(players=players, games=games | {"y": draw.random(1000) < 0.3}) as db:
        result = db.profile("games", "y", join=True, selection="none")
    assert [name for name in kept(result) if "final_game" in name] == []
    assert "player.debut" in kept(result)
    assert "later than played in most rows: player.final_game" in " ".join(result.model.notes)


def test_a_target_may_count_a_child_whose_features_then_stay_out():
    draw = np.random.default_rng(0)
    channel = draw.choice(["web", "phone"], 600)
    has_lines = np.flatnonzero(draw.random(600) < np.where(channel == "web", 0.95, 0.3))
    lines = {"order_id": has_lines.repeat(2), "quantity": draw.integers(1, 9, 2 * len(has_lines))}
    with connected(orders={"order_id": range(600), "channel": channel}, order_lines=lines) as db:
        result = db.tree("orders", target="order_lines.count = 0", join=True)
        assert db.evaluate(result.name, "orders").accuracy > 0.75
    assert kept(result) == ["channel"]


@pytest.mark.parametrize(
    "spelt", ["strftime(booked, '%Y%m%d')::INT", "epoch(booked)::BIGINT", "epoch_ms(booked)"]
)
def test_dates_that_are_integers_give_the_same_features(duck, spelt):
    expected = all_features(duck, bank(0)).filter(regex="entries|entry_lines")
    assert len(expected.columns) > 40
    duck.run(f"CREATE OR REPLACE TABLE entries AS SELECT * REPLACE ({spelt} AS booked) FROM entries")
    pd.testing.assert_frame_equal(all_features(duck, {}).filter(regex="entries|entry_lines"), expected)


@pytest.mark.thorough
def test_a_schema_of_200_tables_with_cycles_says_what_it_left_out():
    draw = np.random.default_rng(0)
    tables = {"hubs": {"hub_id": range(50), "spoke0_id": range(50), "y": [0, 1] * 25}}
    for number in range(199):
        keys = {
            "hub_id": draw.integers(0, 50, 100),
            f"spoke{(number + 1) % 199}_id": draw.integers(0, 100, 100),
        }
        tables[f"spoke{number}"] = {f"spoke{number}_id": range(100), **keys, "amount": draw.random(100)}
    with connected(**tables) as db:
        said = " ".join(db.profile("hubs", "y", join=True).model.notes)
    assert "more are not counted: the limit is 12 tables" in said
