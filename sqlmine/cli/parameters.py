"""The arguments and options that commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from sqlmine.options import ALGORITHMS, SELECTIONS, WEIGHT_KINDS

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(
        lambda decorated, decorator: decorator(decorated), reversed(decorators), command
    )


def _columns(name: str, meaning: str) -> Decorator:
    return click.option(name, metavar="COLUMNS", multiple=True, help=meaning)


db = click.argument("db")
table = click.argument("table", required=False)
model = click.argument("model")


def target(*, required: bool) -> Decorator:
    meaning = "The column to explain, or an SQL expression such as 'freight > 50'."
    return click.option("--target", required=required, metavar="Y", help=meaning)


naming = together(
    click.option("--name", metavar="NAME", help="Store the result under this name."),
    click.option("--replace", is_flag=True, help="Replace the result that has this name."),
)

vocabulary = click.option(
    "--vocabulary", metavar="FILE.toml", help="Add words, or fix a mixed column's scale."
)
algorithm = click.option(
    "--algorithm", type=click.Choice(ALGORITHMS), help="How trees split and are pruned.  [default: auto]"
)

as_of = click.option("--as-of", metavar="DATE", help="Use only the dates and child rows known by then.")

searching = together(
    click.option("--exact", is_flag=True, help="Use all rows where a sample would be drawn."),
    click.option(
        "--in-place",
        is_flag=True,
        help="Search all rows in the database's own temporary tables, not in a copy.",
    ),
)

reading = together(
    searching,
    _columns("--include", "Use these columns only, whatever they look like."),
    _columns("--exclude", "Leave these columns out."),
    click.option(
        "--derive", metavar="NAME=EXPRESSION", multiple=True, help="Add a column computed from others."
    ),
    click.option("--join", is_flag=True, help="Add the columns of the tables that foreign keys lead to."),
    click.option(
        "--key",
        metavar="TABLE.COLUMN=PARENT.COLUMN",
        multiple=True,
        help="State a foreign key that names do not give away. Implies --join.",
    ),
)

typing = together(
    _columns("--nominal", "Keep these columns, as categories."),
    _columns("--numeric", "Keep these columns, or take the target, as ordered amounts."),
    vocabulary,
)

columns = together(
    reading,
    typing,
    click.option(
        "--selection",
        type=click.Choice(SELECTIONS),
        help="How columns are dropped.  [default: characteristic]",
    ),
    click.option(
        "--time",
        metavar="COLUMN",
        help="Learn from the past and test on what follows, with what was known then.",
    ),
    as_of,
    click.option(
        "--horizon", type=int, metavar="DAYS", help="The days that next.CHILD.count covers in the target."
    ),
    click.option(
        "--active-within",
        type=int,
        metavar="DAYS",
        help="With --horizon: only rows with an event in so many days.",
    ),
    click.option("--no-derive", is_flag=True, help="Derive no columns from dates or child rows."),
)

weighing = together(
    click.option("--weight", metavar="COLUMN", help="Weigh each row by this column."),
    click.option(
        "--weight-kind",
        type=click.Choice(WEIGHT_KINDS),
        help="Whether a weight is a number of rows or a survey weight.  [default: by the table]",
    ),
    click.option(
        "--class-weight", metavar="balanced|LABEL=W,...", help="Make mistakes on some classes count more."
    ),
)

validating = together(
    click.option("--folds", type=int, help="Cross-validate in this many folds; 0 for no validation."),
    click.option("--fold-column", metavar="COLUMN", help="Take the folds from this column."),
    click.option("--group-by", metavar="COLUMN", help="Keep rows that agree on this column in one fold."),
    click.option("--seed", type=int, help="Draw other folds.  [default: 0]"),
)

learning = together(
    algorithm,
    click.option(
        "--many-values", type=int, metavar="K", help="For mixc45: a column of K or more values splits in two."
    ),
    click.option("--max-depth", type=int, help="The most tests in a rule."),
    click.option("--max-leaves", type=int, help="The most leaves."),
    click.option(
        "--min-leaf", type=int, help="The fewest rows in a branch.  [default: 1; for c45 and its kin, 2]"
    ),
    weighing,
    validating,
)

positive = click.option("--positive", metavar="CLASS", help="The class of interest.  [default: the rarest]")

summed = click.option("--sum", metavar="COLUMN", help="Give each rule's total of this column, and its share.")

using = click.option("--using", metavar="SELECTION", help="Learn from the columns of a stored selection.")

reduct = together(
    click.option("--minimal", is_flag=True, help="For rough: search for a provably smallest reduct."),
    click.option("--budget", type=int, help="For rough: the most steps of that search.  [default: 1000000]"),
)
