"""The README and docs/: their examples run, and they leave nothing out.

A page's fenced blocks run in order, in a folder that holds what `sqlmine demo` made:

    sh      its `sqlmine ...` lines, and `make demo`
    python  with one namespace for the page
    sql     on shop.duckdb; it must give rows
    text    lines that the last sh block printed, with `...` for those left out
"""

import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import click
import duckdb
import pytest
from click.testing import CliRunner

from sqlmine import Database, Result
from sqlmine.api.options import LearnOptions
from sqlmine.base import limits
from sqlmine.cli import main
from sqlmine.columns.roles import Role
from sqlmine.store.schema.kinds import TABLES
from tests.manual import FENCE, PAGES, PROJECT, read, section

SHOP = "shop.duckdb"


def unmentioned(names, text):
    """The names that stand in none of the text's code spans."""
    spans = " ".join(re.findall(r"`([^`\n]+)`", FENCE.sub("", text)))
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", spans)]


def run_command(arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"sqlmine {shlex.join(arguments)}\n{result.output}"
    return result.stdout


def run_shell(block):
    """What the block's sqlmine commands print."""
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["sqlmine", *arguments, ">", path]:
                Path(path).write_text(run_command(arguments), encoding="utf-8")
            case ["sqlmine", *arguments]:
                printed += run_command(arguments)
            case ["make", "demo"]:
                printed += run_command(["demo"])
    return printed


@pytest.fixture(scope="module")
def demo_shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / SHOP
    run_command(["demo", str(path)])
    return path


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, demo_shop, tmp_path):
    shutil.copy(demo_shop, tmp_path)
    namespace, printed = {}, ""
    for language, block in FENCE.findall(read(page)):
        if language == "sh":
            printed = run_shell(block)
        elif language == "python":
            exec(compile(block, page, "exec"), namespace)
        elif language == "sql":
            with duckdb.connect(SHOP) as connection:
                assert connection.execute(block).fetchall(), block
        elif language == "text" and printed:
            shown = [line for line in block.splitlines() if line.strip() not in ("", "...")]
            assert [line for line in shown if line not in printed.splitlines()] == [], printed


@pytest.mark.parametrize("name", main.commands)
def test_a_command_is_documented_with_its_options(name):
    assert f"sqlmine {name}" in section("docs/reference/commands.md", name)
    options = [one for one in main.commands[name].params if isinstance(one, click.Option)]
    flags = [flag for option in options for flag in option.opts]
    choices = [choice for option in options for choice in getattr(option.type, "choices", ())]
    assert unmentioned([*flags, *choices], read("docs/reference/commands.md")) == []


@pytest.mark.parametrize("table", TABLES)
def test_a_stored_table_is_documented_with_its_columns(table):
    assert unmentioned(TABLES[table], section("docs/reference/stored-tables.md", table)) == []


def test_the_python_api_is_documented():
    members = [name for kind in (Database, Result) for name in vars(kind) if not name.startswith("_")]
    options = [field.name for field in fields(LearnOptions)]
    assert unmentioned([*members, *options], read("docs/reference/python.md")) == []


def test_every_role_is_documented():
    assert unmentioned(Role, section("docs/methods/columns.md", "Roles")) == []


def test_every_limit_is_documented():
    stated = section("docs/reference/limits.md", "Sizes")
    values = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert [name for name, value in values.items() if f"| {value:,} " not in stated] == []


def links(page):
    """The file and the heading of each link."""
    for path, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", FENCE.sub("", read(page))):
        yield (PROJECT / page).parent.joinpath(path or Path(page).name).resolve(), heading


def test_the_contents_link_to_every_page():
    listed = {path for path, _ in links("docs/README.md")}
    assert [page for page in PAGES if PROJECT / page not in listed and "README" not in page] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for path, heading in links(page):
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles], (
                path
            )


def test_every_ready_made_query_is_listed():
    queries = [path.name for path in (PROJECT / "sql").glob("*.sql")]
    assert unmentioned(queries, read("docs/reference/stored-tables.md")) == []
