import csv
import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import sqlmine
from tests.test_properties import TEXTS
from tests.test_sources import TABLE


@pytest.fixture
def db(duck, cli):
    duck.load("t", TABLE)
    cli("tree", duck.address, "--target", "y", "--name", "m")
    return duck.address


@pytest.mark.slow
def test_the_demo_runs_twice_and_leaves_other_files_alone(cli, duck):
    for _ in range(2):
        output = cli("demo").stdout
    for part in ("Columns left out", "free text", "weight_kg > 20 ", "Accuracy", "Predicted →", "Try next"):
        assert part in output
    assert "is not the sample shop" in cli("demo", duck.address, status=2).stderr
    assert duck.run("SHOW TABLES") == []


def test_json_is_one_object_with_the_documented_keys(cli, db):
    learned = json.loads(cli("tree", db, "--target", "y", "--json", "--show-sql").stdout)
    assert (learned["model"], learned["rows"], learned["skipped_rows"], learned["leaves"]) == (
        "t_y_1",
        40,
        0,
        2,
    )
    assert {"accuracy": 1, "majority": 0.5, "mean_leaves": 2}.items() <= learned["validation"].items()
    assert json.loads(cli("tree", db, "--target", "y", "--json", "--folds", 0).stdout)["validation"] is None
    assert json.loads(cli("profile", db, "--json").stdout)["columns"][0]["column_name"] == "x"
    assert json.loads(cli("evaluate", db, "m", "--json").stdout)["accuracy"] == 1
    assert json.loads(cli("tables", db, "--json").stdout)["tables"][0]["rows"] == 40
    assert len(json.loads(cli("predict", db, "m", "--json").stdout)["predictions"]) == 40
    assert len(json.loads(cli("models", db, "--json").stdout)["models"]) == 3


@pytest.mark.parametrize(
    ("arguments", "header"),
    [(["tables"], "table,"), (["models"], "model,"), (["show", "m"], "rule,"), (["profile"], "ordinal,")],
)
def test_csv_output(cli, db, arguments, header):
    assert cli(arguments[0], db, *arguments[1:], "--csv").stdout.startswith(header)


def test_predict_writes_csv(cli, db):
    lines = cli("predict", db, "m", "t").stdout.splitlines()
    assert lines[:2] == ["x,y,prediction,confidence,rule,probability", "1,a,a,1.0,1,0.006172839506"]


def test_users_text_stays_text(cli, duck):
    duck.load("t", {"[red]x": TEXTS * 4, "y": TEXTS[::-1] * 4})
    shown = cli(
        "tree", duck.address, "--target", "y", "--algorithm", "c45", "--include", "[red]x", "--name", "m"
    ).stdout
    assert "\x1b" not in shown
    assert all(part in shown for part in ("[red]x = '[bold]'", "\\x1b[31m", "x\\ny"))
    _, *rows = csv.reader(io.StringIO(cli("predict", duck.address, "m").stdout))
    assert [row[0] for row in rows[: len(TEXTS)]] == ["'=1+1" if text == "=1+1" else text for text in TEXTS]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tree", "tt", "--target", "y"], "Did you mean 't'?"),
        (["tree", "--target", "yy"], "Did you mean 'y'?"),
        (["tree", "--target", "z > 1"], "no column 'z'"),
        (["tree", "--target", "x >"], "Cannot read the expression"),
        (["tree", "SELECT nothing FROM t", "--target", "y"], "nothing"),
        (["tree", "--target", "y", "--max-depth", "-1"], "from 0 to 128"),
        (["tree"], "Missing option '--target'"),
        (["show", "mm"], "Did you mean 'm'?"),
    ],
)
def test_a_mistake_gets_one_line_and_status_two(cli, db, arguments, message):
    result = cli(arguments[0], db, *arguments[1:], status=2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_a_missing_path_is_not_made(cli):
    assert "no file" in cli("tree", "absent.duckdb", "--target", "y", status=2).stderr
    assert not Path("absent.duckdb").exists()


def test_help_loads_no_heavy_library():
    check = (
        "import sys; from sqlmine.cli import main\n"
        "for command in ([], ['tree']): main([*command, '--help'], standalone_mode=False)\n"
        "print({'numpy', 'duckdb', 'pandas', 'rich', 'sqlglot'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", check], text=True)
    assert "--max-leaves" in printed
    assert printed.endswith("\nset()\n")


def test_advised_commands_read_the_file_alike_and_run(cli, tmp_path):
    (tmp_path / "t.csv").write_text("".join(f"{at % 7};{'ab'[at % 7 > 3]}\n" for at in range(60)))
    target = list(sqlmine.connect("t.csv", no_header=True).profile().columns["column_name"])[1]
    output = cli("tree", "t.csv", "--no-header", "--target", target, "--store", "s.duckdb").stdout
    advised = [shlex.split(line.partition(" > ")[0]) for line in output.splitlines() if "  sqlmine " in line]
    assert len(advised) > 2
    for command in advised:
        assert "--no-header" in command
        cli(*command[1:])
