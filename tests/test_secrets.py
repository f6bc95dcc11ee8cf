"""Passwords and tokens are never printed, logged or stored."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlmine
from sqlmine import SqlmineError
from sqlmine.base.addresses import refused, shown_address, without_secrets
from sqlmine.engines.mysql_address import url_arguments
from tests.test_connections import READERS, no_usual_port, option_file, refusal  # noqa: F401 (autouse fixtures)
from tests.test_sources import TABLE


def test_a_whole_password_is_hidden_wherever_a_message_has_it():
    assert (
        without_secrets("bad password hunter@2 for u", "postgresql://u:hunter%402@h/db")
        == "bad password *** for u"
    )


@pytest.mark.parametrize("engine", READERS)
def test_a_role_with_select_and_temp_is_enough_and_its_password_stays_secret(request, engine, cli, tmp_path):
    site = request.getfixturevalue(engine)
    site.load("t", TABLE)
    site.run(*READERS[engine])
    url = re.sub(r"//\w+@", "//reader:s3cr%40t@", site.address)
    refusal = cli("tree", url, "t", "--target", "y", status=2)
    assert "--store" in refusal.stderr
    stored = cli("tree", url, "t", "--target", "y", "--store", "models.duckdb", "--show-sql")
    assert "reader:***@" in stored.stdout
    assert "s3cr" not in refusal.output + stored.output
    assert b"s3cr" not in (tmp_path / "models.duckdb").read_bytes()


def test_mysql_takes_its_password_from_the_environment(mysql, monkeypatch):
    mysql.run(*READERS["mysql"])
    url = mysql.address.replace("root", "reader")
    with pytest.raises(SqlmineError, match="Access denied"):
        sqlmine.connect(url)
    monkeypatch.setenv("MYSQL_PWD", "s3cr@t")
    with sqlmine.connect(url) as db:
        assert db.tables().empty


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:p@ss/w:rd@host/db", "postgresql://me:***@host/db"),
        (
            "postgresql://host:5432/db?user=me&password=pw&sslmode=require",
            "postgresql://host:5432/db?user=me&password=***&sslmode=require",
        ),
        ("sc://host:443/;token=abc;use_ssl=true", "sc://host:443/;token=***;use_ssl=true"),
    ],
)
def test_secrets_are_hidden_in_addresses(address, shown):
    assert shown_address(address) == shown


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_failed_connection_hides_the_password(request, engine, cli):
    site = request.getfixturevalue(engine)
    for password in ("s3cret", "s3cret%zz"):
        output = cli("tables", re.sub(r"//\w+@", f"//nobody:{password}@", site.address), status=2).output
        assert "Cannot connect" in output
        assert "s3cret" not in output


@pytest.mark.parametrize("password", ["wrong", "Access denied", "password", "reader", "wr;ong'@"])
def test_the_cause_of_a_refusal_stays_readable(mysql, cli, password):
    mysql.run(*READERS["mysql"])
    url = mysql.address.replace("root", "reader")
    for address in (f"{url}&password={password}", url.replace("reader", f"reader:{password}")):
        said = cli("tables", address, status=2).stderr
        assert said.endswith(": Access denied for user 'reader'@'localhost' (using password: YES)\n")


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
@pytest.mark.parametrize("mark", [";", "&", "&x=", "#", "@", " ", "'", '"', "%", "%26", "\n", "\udcff"])
def test_no_part_of_a_password_in_the_query_is_shown(request, engine, cli, mark):
    url = re.sub(r"//\w+@", "//nobody@", request.getfixturevalue(engine).address)
    url += f"&pass%77ord=opening{mark}sesame"
    said = cli("tables", url, "--show-sql", status=2).output + refusal(url)
    assert "Cannot connect" in said
    assert not re.search("opening|sesame|udcff", said)


@pytest.mark.parametrize(
    "address",
    [
        "password=opening host=sesame",
        "host=db password = 'opening \\' user=sesame' dbname=shop",
        f"host={'long' * 99} password=opening/sesame",
        "Server=db;Pwd={opening;sesame}",
        "ann:opening/sesame@db/shop",
        "jdbc:oracle:thin:ann/opening@db",
        "oracle://ann:opening'\"sesame@db/shop",
    ],
    ids=lambda address: address[:20],
)
def test_an_address_of_another_form_or_in_another_place_keeps_its_secret(duck, cli, tmp_path, address):
    duck.load("t", TABLE)
    said = refusal(address) + refusal(duck.address, store=address)
    for arguments in (
        [address],
        ["tables", address],
        ["tables", duck.address, address],
        ["profile", duck.address, address],
        ["tree", duck.address, "--target", "y", f"--store={address}"],
    ):
        said += cli(*arguments, status=2).output
    assert "neither a file nor a URL" in said or "does not know oracle://" in said
    assert not re.search("opening|sesame", said + str(list(tmp_path.iterdir())))


def test_a_query_is_not_taken_for_an_address(duck, cli):
    duck.run("CREATE TABLE t AS SELECT 1 AS token")
    query = "SELECT * FROM t WHERE token = 1 AND absent"
    assert '"absent"' in cli("profile", duck.address, query, status=2).stderr


FORMS = [
    "mysql://ann:{}@db/shop",
    "jdbc:mysql://db:3306/shop?password={}&ssl_ca=a",
    "postgresql://ann:{}@db:5432/shop?sslmode=require",
    "postgresql://ann:{}@[::1/shop",
    "postgresql://ann@db:5432/shop?sslpassword={}",
    "postgresql://db?%50ASS%77ord={}&user=ann",
    "sc://db:443/;token={};use_ssl=true",
    "sc://db/token={}",
    "jdbc:sqlserver://db;user=ann;password={}",
    "host=db password='{}' user=ann",
    "password = {} host=db",
]
MARKS = [*"&;#@ '\"/?:=,+%\\[]{}*\n\té", "%40", "%20", "%0a", "%zz", "%ff", "***", "://", "Zq7", "zq7"]


def parsed(address):
    """What the drivers' parsers make of an address. Nothing connects."""
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    try:
        parts = url_arguments(address) if "mysql" in address else conninfo_to_dict(address)
    except (Error, SqlmineError) as error:
        return [error]
    return [
        ValueError(f"bad {name} {quoted}")
        for name, value in parts.items()
        for quoted in (repr(value), f'"{value}"')
    ]


@settings(max_examples=300)
@given(st.sampled_from(FORMS), st.lists(st.sampled_from(MARKS), max_size=6).map("".join), st.booleans())
def test_no_spelling_of_a_secret_is_shown(form, middle, escaped):
    pytest.importorskip("psycopg")
    secret = f"Zq7{middle}zq7"
    address = form.format(quote(secret, safe="") if escaped else secret)
    before, after = shown_address(address).split("***")
    assert form.startswith(before)
    assert form.endswith(after)
    said = [str(refused(address, error)) for error in parsed(address)]
    said += [
        without_secrets(f"No table {text}.", address) for text in (address, repr(address), Path(address))
    ]
    assert "zq7" not in str(said).lower()


@pytest.mark.parametrize("option", [["--derive", "cost_per_token=x / nope"], ["--derive=token=x / nope"]])
def test_a_formula_is_not_taken_for_an_address(duck, cli, option):
    duck.run("CREATE TABLE t AS SELECT 1 AS x")
    assert "'nope'" in cli("profile", duck.address, "t", *option, status=2).stderr
