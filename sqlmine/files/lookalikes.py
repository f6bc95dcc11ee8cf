"""Columns whose cells could each be read as a number or a date, but together show that they are otherwise.

Each function takes `cells`, a query with one column of that name.
"""

from sqlmine import naming
from sqlmine.engines.base import Engine
from sqlmine.errors import SqlmineError
from sqlmine.files.readings import DATE_ORDER
from sqlmine.files.spellings import SHORT_YEAR_FIRST, Examples, Spelling

VERSION_WORDS = {"version", "release", "chapter", "section", "clause"}


def are_exponent_codes(engine: Engine, cells: str, examples: Examples) -> bool:
    """Whether there are codes such as `12E3`. A program would write that number as `1.2E4` or `12e+3`."""
    if Spelling.UNMARKED_NUMBER not in examples or Spelling.POINT_NUMBER in examples:
        return False
    return _holds(engine, cells, r"bool_or(regexp_full_match(cell, '\d+E\d+|\d\d+e\d+'))")


def are_versions(engine: Engine, cells: str, examples: Examples, name: str) -> bool:
    """Whether `3.10` is the one after `3.9`, and so not the number 3.1."""
    if Spelling.POINT_NUMBER not in examples or naming.names_measure(name):
        return False
    has_tens = r"bool_or(regexp_full_match(cell, '\d+\.[1-9]0'))"
    if naming.names_code(name) or not VERSION_WORDS.isdisjoint(naming.words(name)[-1:]):
        return _holds(engine, cells, has_tens)
    # Amounts have all their decimals or no closing zero, and among them are some like 1.05 or 1.25.
    is_counted = r"regexp_full_match(cell, '\d+(\.(1?\d|2[0-4]))?')"
    has_units = r"bool_or(regexp_full_match(cell, '\d+\.[1-9]'))"
    others = f"SELECT 1 FROM ({cells}) WHERE NOT {is_counted} LIMIT 1"
    return not engine.rows(others) and _holds(engine, cells, f"{has_tens} AND {has_units}")


def are_choices(engine: Engine, cells: str, examples: Examples) -> bool:
    """Whether `1,2` lists the answers 1 and 2. Among decimals, some would be like 0,5 or 2,2 or 1,75."""
    if examples.keys() - {Spelling.WHOLE} != {Spelling.COMMA_NUMBER}:
        return False
    first, second = (f"TRY_CAST(split_part(cell, ',', {at}) AS INTEGER)" for at in (1, 2))
    are_lists = (
        rf"bool_and(regexp_full_match(cell, '[1-9]\d?(,[1-9]\d?)?') AND {first} IS DISTINCT FROM {second})"
    )
    are_alike = (
        f"max({second}) <= greatest(9, 2 * max({first})) AND max({first}) <= greatest(9, 2 * max({second}))"
    )
    are_halves = f"bool_and({second} = 5)"
    are_answers = "true" if Spelling.WHOLE in examples else f"bool_and({first} < {second})"
    return _holds(engine, cells, f"{are_lists} AND {are_alike} AND NOT {are_halves} AND {are_answers}")


def fit_year_first(engine: Engine, cells: str) -> bool:
    """Whether every cell can be read as a year of two digits, a month and a day."""
    return _holds(engine, cells, f"bool_and(regexp_full_match(cell, '{SHORT_YEAR_FIRST}'))")


def may_be_year_first(engine: Engine, cells: str, examples: Examples) -> bool:
    """Whether `24-10-15` may be in 2024: the first fields vary less than the last, or those are all 01."""
    if examples.keys().isdisjoint({Spelling.DAY_FIRST, Spelling.DOTTED_DATE}) or not fit_year_first(
        engine, cells
    ):
        return False
    first, last = (rf"CAST(regexp_extract(cell, '^(\d+)\D\d+\D(\d+)', {at}) AS INTEGER)" for at in (1, 2))
    # Years are put first mostly with hyphens, so there a tie is a doubt too.
    lead = f"max({last}) - min({last}) - max({first}) + min({first}) + bool_and(cell[3] = '-')::INTEGER"
    return _holds(engine, cells, f"{lead} > 0 OR (max({last}) = 1 AND count(DISTINCT {first}) < 13)")


def date_order(engine: Engine, cells: str, examples: Examples, given: str | None) -> str:
    """The order in which to read a column's dates. `given` is what is known from elsewhere."""
    if given == "ymd" and fit_year_first(engine, cells):
        return given
    if not given and may_be_year_first(engine, cells, examples):
        example = examples.get(Spelling.DAY_FIRST) or examples[Spelling.DOTTED_DATE]
        raise SqlmineError(
            f"has {example}, which could have the year or the day first."
            " Say which with --dates ymd or --dates dmy."
        )
    in_file = None if given == "ymd" else given
    return DATE_ORDER.of(examples, in_file, examples.get(Spelling.DAY_OR_MONTH_FIRST), "dmy")


def _holds(engine: Engine, cells: str, test: str) -> bool:
    return bool(engine.row(f"SELECT {test} FROM ({cells}) WHERE cell NOT NULL")[0])
