"""The characteristic sample (Lan 2.2): the columns left once keys, memos and redundant columns are gone."""

from collections.abc import Callable
from itertools import combinations

from sqlmine.limits import MAX_WORD_LENGTH
from sqlmine.model.findings import Dependency, Role
from sqlmine.selection.choice import Choice
from sqlmine.table.exact import ExactDependencies, exact_dependencies
from sqlmine.table.shapes import Shape
from sqlmine.table.summary import Summary

IDENTIFIER_VALUES = (20, 50)
"""An identifier with up to the first many values is a category, and with over the second it never is."""
FEW_ROWS_PER_VALUE = 5
NEARLY_ONE_TO_ONE = 0.9
UNPLACED_SHOWN = 3
LABELLING = (Shape.IDENTIFIER, Shape.CONTACT)


def choose_columns(choice: Choice, selection: str) -> None:
    RULES[selection](choice)
    _report_unplaced(choice)
    choice.considered = [column.name for column in choice.kept]


def _published(choice: Choice) -> None:
    """The thesis's rule to the letter: drop keys and memos, then whatever another column determines."""
    _drop_memos(choice)
    for column in choice.kept:
        if column.groups == choice.profile.snapshot.rows:
            choice.drop(column.name, Role.KEY, "a different value in every row")
    for name in choice.tentative:
        choice.drop(name, Role.DEPENDENT, "derived from other columns")
    names = [column.name for column in choice.kept]
    found = exact_dependencies(choice.profile.snapshot, choice.kept, choice.profile.sample, accidents=True)
    for first, second in combinations(names, 2):
        for left, right in ((first, second), (second, first)):
            if choice.columns[left].used and choice.columns[right].used and found.determines(left, right):
                choice.drop(right, Role.DEPENDENT, f"determined by {left}")
                choice.dependencies.append(Dependency((left,), right, 0.0, 1.0))
    _note_identifiers(choice)


def _guarded(choice: Choice) -> None:
    """The same idea, guarded against the accidents of real tables."""
    profile = choice.profile
    _drop_memos(choice)
    drop_keys(choice)

    compared = [*choice.kept, *([profile.target] if profile.target else [])]
    found = exact_dependencies(profile.snapshot, compared, profile.sample, accidents=False)
    _note_identifiers(choice)
    if profile.target:
        _drop_copies(choice, found, profile.target)
    _drop_identifiers(choice, found)
    _drop_duplicates(choice, found)
    _report_dependencies(choice, found)


def _note_identifiers(choice: Choice) -> None:
    """Find the columns that name parent rows, also among those that are not learned from."""
    fewest, most = IDENTIFIER_VALUES
    categories = min(max(choice.many_values, fewest), most)
    choice.identifiers = [
        name
        for name, column in choice.profile.columns.items()
        if choice.shapes[name] in LABELLING
        and name not in choice.profile.target_reads
        and (
            choice.shapes[name] is Shape.CONTACT
            or column.groups > categories
            or (column.groups > fewest and column.present < FEW_ROWS_PER_VALUE * column.groups)
        )
    ]


def drop_keys(choice: Choice) -> None:
    for column in choice.kept:
        if choice.shapes[column.name] is Shape.KEY:
            amount = "every row" if column.distinct == choice.profile.snapshot.rows else "nearly every row"
            advice = "; keep it with --numeric" if column.type.is_number else ""
            choice.drop(column.name, Role.KEY, f"an identifier, different in {amount}{advice}")


def _drop_memos(choice: Choice) -> None:
    for column in choice.kept:
        if choice.shapes[column.name] is Shape.MEMO:
            choice.drop(column.name, Role.MEMO, "free text")


def _drop_copies(choice: Choice, found: ExactDependencies, target: Summary) -> None:
    for column in choice.kept:
        if found.one_to_one(column.name, target.name):
            choice.drop(column.name, Role.COPY, "restates the target one-to-one")


def _drop_identifiers(choice: Choice, found: ExactDependencies) -> None:
    columns = choice.profile.columns
    for name in choice.identifiers:
        column = columns[name]
        size = f"{column.distinct:,} values, about {column.present / column.groups:,.0f} rows each"
        choice.drop(name, Role.IDENTIFIER, f"names a parent row ({size})")
    for column in choice.kept:
        # A few phone numbers or addresses do not make the shipper that they belong to an identifier.
        for name in [name for name in choice.identifiers if columns[name].groups > IDENTIFIER_VALUES[0]]:
            fewer, more = sorted((column.groups, columns[name].groups))
            tied = found.determines(name, column.name) or found.determines(column.name, name)
            if tied and fewer >= NEARLY_ONE_TO_ONE * more and not choice.is_ordered(column.name):
                choice.drop(column.name, Role.IDENTIFIER, f"another name for {name}")


def _drop_duplicates(choice: Choice, found: ExactDependencies) -> None:
    for first, second in combinations([column.name for column in choice.kept], 2):
        both_ordered = choice.is_ordered(first) and choice.is_ordered(second)
        same = (first, second) in found.monotone if both_ordered else found.one_to_one(first, second)
        if same and choice.columns[first].used:
            choice.drop(second, Role.DUPLICATE, f"says the same as {first}")


def _report_dependencies(choice: Choice, found: ExactDependencies) -> None:
    """Both sides of a one-way dependency stay: the coarser generalises, and the finer may still tell more."""
    target = choice.profile.target
    names = [column.name for column in choice.kept if column.name not in choice.tentative]
    for left in map(choice.profile.columns.__getitem__, names):
        if left.present < FEW_ROWS_PER_VALUE * left.groups and choice.shapes[left.name] is Shape.ORDERED:
            continue
        for right in [*names, *([target.name] if target else [])]:
            if found.determines(left.name, right):
                choice.dependencies.append(Dependency((left.name,), right, 0.0, 1.0))
        if target and found.determines(left.name, target.name):
            choice.notes.append(
                f"{left.name} alone determines the target. That is a finding, or a leak if it is only "
                "known afterwards: then leave it out with --exclude."
            )


def _report_unplaced(choice: Choice) -> None:
    for name, mixed in choice.profile.mixed.items():
        if mixed.unplaced_rows and choice.columns[name].used:
            shown = ", ".join(
                f"'{value.text[:MAX_WORD_LENGTH]}' ({value.rows:,})"
                for value in mixed.unplaced[:UNPLACED_SHOWN]
            )
            more = ", ..." if len(mixed.unplaced) > UNPLACED_SHOWN else ""
            choice.notes.append(
                f"In {name}, text that is no number, range or known word counts as missing "
                f"({mixed.unplaced_rows:,} of the rows): {shown}{more}. --vocabulary can add words."
            )


RULES: dict[str, Callable[[Choice], None]] = {
    "characteristic": _guarded,
    "published": _published,
    "none": _note_identifiers,
}
