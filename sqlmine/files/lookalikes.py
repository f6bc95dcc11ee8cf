"""Columns whose cells could each be read as a number, but together show that they are otherwise.

Each function takes `cells`, a query with one column of that name.
"""

from sqlmine.base import naming
from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps
from sqlmine.files.spellings import Spelling, SpellingExamples

VERSION_WORDS = {"version", "release", "chapter", "section", "clause"}


def are_exponent_codes(engine: Reader, cells: str, examples: SpellingExamples) -> bool:
    """Whether there are codes such as `12E3`. A program would write that number as `1.2E4` or `12e+3`."""
    if Spelling.UNMARKED_NUMBER not in examples or Spelling.POINT_NUMBER in examples:
        return False
    return _holds(engine, cells, r"bool_or(regexp_full_match(cell, '\d+E\d+|\d\d+e\d+'))")


def are_versions(engine: Reader, cells: str, examples: SpellingExamples, name: str) -> bool:
    """Whether `3.10` is the one after `3.9`, and so not the number 3.1."""
    if Spelling.POINT_NUMBER not in examples or naming.names_measure(name):
        return False
    has_tens = r"bool_or(regexp_full_match(cell, '\d+\.[1-9]0'))"
    if naming.names_code(name) or not VERSION_WORDS.isdisjoint(naming.words(name)[-1:]):
        return _holds(engine, cells, has_tens)
    # Amounts are written as unevenly, but do not count 3.9, 3.10, 3.11 while none is like 3.05 or 3.25.
    is_counted = r"regexp_full_match(cell, '\d+(\.(1?\d|2[0-4]))?')"
    if engine.rows(f"SELECT 1 FROM ({cells}) WHERE NOT {is_counted} LIMIT 1"):
        return False
    steps = Steps()
    near_ten = steps.add(
        "near_ten",
        f"SELECT DISTINCT cell FROM ({cells})",
        r"WHERE regexp_full_match(cell, '[1-9]\d*\.(9|10|11)')",
    )
    query = steps.query(f"SELECT 1 FROM {near_ten} GROUP BY split_part(cell, '.', 1) HAVING count(*) = 3")
    return bool(engine.rows(query))


def are_choices(engine: Reader, cells: str, examples: SpellingExamples) -> bool:
    """Whether `1,2` lists the answers 1 and 2. Among decimals, some would be like 0,5 or 2,2 or 1,75."""
    if examples.keys() - {Spelling.WHOLE} != {Spelling.COMMA_NUMBER}:
        return False
    first, second = (f"TRY_CAST(split_part(cell, ',', {place}) AS INTEGER)" for place in (1, 2))
    are_lists = (
        rf"bool_and(regexp_full_match(cell, '[1-9]\d?(,[1-9]\d?)?') AND {first} IS DISTINCT FROM {second})"
    )
    are_alike = (
        f"max({second}) <= greatest(9, 2 * max({first})) AND max({first}) <= greatest(9, 2 * max({second}))"
    )
    are_halves = f"bool_and({second} = 5)"
    are_answers = "true" if Spelling.WHOLE in examples else f"bool_and({first} < {second})"
    return _holds(engine, cells, f"{are_lists} AND {are_alike} AND NOT {are_halves} AND {are_answers}")


def _holds(engine: Reader, cells: str, test: str) -> bool:
    return bool(engine.row(f"SELECT {test} FROM ({cells}) WHERE cell NOT NULL")[0])
