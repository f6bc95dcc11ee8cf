"""Messages name options by keyword, and are spelt with flags or keywords only where they are shown."""

import ast
import copy
import pickle
import re
from functools import cache
from pathlib import Path
from string import Formatter

import pytest

import sqlmine
from sqlmine.base.errors import DatabaseError, SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.cli import main

PACKAGE = Path(sqlmine.__file__).parent
FLAG = re.compile(r"(?<![\w-])(?<!var\()--[a-z]")
"""The start of a flag. A variable of CSS looks alike."""
TAKING_A_KEYWORD = {
    "flag",
    "Message.option",
    "require_choice",
    "require_share",
    "require_whole",
    "profile.column_for",
}
ODD_TEXTS = ["{name}", "{option.exact}", "{", "}}", "{0!r:>9}", "a --folds 0", "--max-leaves"]


@pytest.mark.parametrize(
    ("message", "with_flags", "with_keywords"),
    [
        (Message("Raise {option.max_leaves}."), "Raise --max-leaves.", "Raise `max_leaves`."),
        (Message("Give {option.folds:0}."), "Give --folds 0.", "Give `folds=0`."),
        (Message("{option.horizon:{days}} is long", days=30), "--horizon 30 is long", "`horizon=30` is long"),
        (Message("{rows:,} rows of {name!r}", rows=1200, name="t"), "1,200 rows of 't'", "1,200 rows of 't'"),
        (Message("Drop {chosen}.", chosen=Message.option("as_of")), "Drop --as-of.", "Drop `as_of`."),
        (Message.joined(" or ", ["this", Message.option("exact")]), "this or --exact", "this or `exact`"),
        (Message("a.csv: {option.range}").replacing("a.csv", "b"), "b: --range", "b: `range`"),
    ],
)
def test_a_message_has_both_spellings(message, with_flags, with_keywords):
    error = SqlmineError(message)
    assert message == error.message == with_flags
    assert message.with_keywords == str(error) == with_keywords


@pytest.mark.parametrize("text", ODD_TEXTS)
def test_a_fact_stays_text_also_in_a_quoted_error(text):
    inner = SqlmineError(Message("{name} needs {option.nominal}.", name=text))
    outer = SqlmineError(Message("{option.key}: {cause}", cause=inner.message))
    assert outer.message == f"--key: {text} needs --nominal."
    assert str(outer) == f"`key`: {text} needs `nominal`."


@pytest.mark.parametrize("text", ODD_TEXTS)
def test_plain_text_is_shown_as_it_is(text):
    assert SqlmineError(text).message == str(SqlmineError(text)) == text


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))]
)
def test_a_copy_of_an_error_keeps_both_spellings(copied):
    error = copied(DatabaseError(Message("{name}: add {option.in_place}.", name="{x}")))
    assert type(error) is DatabaseError
    assert (error.message, str(error)) == ("{x}: add --in-place.", "{x}: add `in_place`.")


def test_a_column_that_is_named_like_a_flag_keeps_its_name(duck, cli):
    name = "{x} --folds 0"
    with duck.holding({name: ["a", "b"], "y": [0, 1]}) as db, pytest.raises(SqlmineError) as raised:
        db.tree("t", target="y", nominal=[name], numeric=[name])
    assert str(raised.value) == f"{name} is in both `nominal` and `numeric`."
    refused = cli("tree", duck.address, "t", "--target", "y", "--nominal", name, "--numeric", name, status=2)
    assert f"{name} is in both --nominal and --numeric." in refused.output


def test_a_doubt_about_a_file_keeps_both_spellings(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("day,y\n01/02/2024,a\n03/04/2024,b\n")
    with sqlmine.connect(path) as db, pytest.raises(SqlmineError) as raised:
        db.tree("t", target="y")
    assert raised.value.message.endswith("with --dates dmy or --dates mdy. Or leave it out with --exclude.")
    assert str(raised.value).endswith("with `dates` dmy or `dates` mdy. Or leave it out with `exclude`.")


def test_a_note_is_stored_with_flags(site, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("A title\n\nx,y\n" + "".join(f"{row % 7},{row % 7 > 3}\n" for row in range(60)))
    with sqlmine.connect(path, store=site.address) as db:
        db.tree("t", target="y", name="m", folds=0)
        assert any("--range keeps every row" in note for note in db.model("m").model.notes)


@cache
def modules():
    """The syntax tree of each module, by its path within the package."""
    paths = sorted(PACKAGE.rglob("*.py"))
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8")) for path in paths}


def calls(module, *functions):
    """The calls in a module of functions with these names."""
    every_call = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    return [call for call in every_call if ast.unparse(call.func) in functions]


def texts(node):
    """The string literals in a piece of code, docstrings among them."""
    return [part for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def help_texts(module):
    """The literals that the command line shows as help: those of options, and the docstrings of verbs."""
    for call in calls(module, "Help"):
        yield from texts(call)
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and any(calls(mark, "verb") for mark in node.decorator_list):
            yield from texts(node.body[0])


def fields(template):
    """The names of a template's fields, and of those in the value of an option."""
    for _, name, specification, _ in Formatter().parse(template):
        if name is not None:
            yield name
            yield from fields(specification)


def named_options(module):
    """The keywords of the options that a module's literals name."""
    for call in calls(module, "Message"):
        names = fields(call.args[0].value)
        yield from (name.removeprefix("option.") for name in names if name.startswith("option."))
    for call in calls(module, *TAKING_A_KEYWORD):
        if isinstance(call.args[0], ast.Constant):
            yield call.args[0].value


def test_only_the_command_line_and_its_help_spell_a_flag():
    spelt = []
    for path, module in modules().items():
        if not path.startswith("cli/"):
            others = set(texts(module)) - set(help_texts(module))
            spelt += [(path, text.value) for text in others if FLAG.search(text.value)]
            spelt += [(path, "--") for text in others if text.value == "--" and path != "base/messages.py"]
    assert spelt == []


def test_every_template_is_a_literal_and_gets_its_facts():
    for path, module in modules().items():
        for call in calls(module, "Message"):
            [template] = call.args
            assert isinstance(template, ast.Constant), (path, call.lineno)
            facts = {name for name in fields(template.value) if not name.startswith("option.")}
            assert facts == {fact.arg for fact in call.keywords}, (path, call.lineno)


def test_no_error_has_a_flag_that_python_could_not_respell():
    for path, module in modules().items():
        if not path.startswith("cli/"):
            raised = (node for node in ast.walk(module) if isinstance(node, ast.Raise))
            assert not [node.lineno for node in raised if calls(node, "flag")], path


def test_every_option_that_is_named_belongs_to_a_command():
    parameters = [parameter for command in main.commands.values() for parameter in command.params]
    offered = {spelling for parameter in parameters for spelling in parameter.opts}
    named = {keyword for module in modules().values() for keyword in named_options(module)}
    assert {"replace", "full", "max_leaves", "fold_column"} <= named
    assert {
        keyword for keyword in named if not keyword.isidentifier() or flag(keyword) not in offered
    } == set()
