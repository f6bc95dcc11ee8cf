"""Which branch a coded row takes at a split, and keys that group rows by the branches that they take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING
from sqlmine.data.sums import CONSTANT, Key

NO_CUT = -1


@dataclass(frozen=True)
class Route:
    """A split on one feature: the branch for each of its fine codes, also for those that training lacked."""

    feature: int
    missing: int
    otherwise: int
    cut: int = NO_CUT
    """Fine codes up to this one take branch 0."""
    listed: Mapping[int, int] = field(default_factory=dict)
    """The branches of unordered codes."""
    threshold: float | None = None
    """On a mixed column, the number that `cut` stands for, if it is not simply a value of the table."""
    is_round: bool = False
    """Whether the threshold is the roundest number in the gap at the cut, and not the value below it."""
    window: tuple[int, int] | None = None
    """In a sample, the fine codes a few rows below and above the cut, between which all rows may move it."""
    moved_to: str | None = None
    """The value to which all the rows moved a sample's cut."""

    @property
    def branches(self) -> int:
        """How many branches the split has, which is at least two."""
        return max(1, self.missing, self.otherwise, *self.listed.values()) + 1

    def branch(self, code: int) -> int:
        """The branch that a row with this fine code takes."""
        if code == MISSING:
            return self.missing
        return self.listed.get(code, 0 if code <= self.cut else self.otherwise)


Test = tuple[Route, int]
"""A row passes if it takes this branch of the route."""


def first_match(dataset: Dataset, rules: Sequence[Sequence[Test]]) -> Key:
    """The key for the place of the first rule whose tests a row all passes; `len(rules)` if there is none."""
    if not rules:
        return CONSTANT
    arms = " ".join(f"WHEN {all_pass(dataset, tests)} THEN {place}" for place, tests in enumerate(rules))
    return Key(f"CASE {arms} ELSE {len(rules)} END", range(len(rules) + 1))


def all_pass(dataset: Dataset, tests: Sequence[Test]) -> str:
    """The SQL condition that a coded row passes all the tests."""
    return " AND ".join(_passes(dataset, *test) for test in tests) or "1 = 1"


def branch_key(dataset: Dataset, route: Route, below: Sequence[Key]) -> Key:
    """A key that gives each row the value of its branch's key in `below`.

    The values of those keys must follow on from each other.
    """
    *tested, last = below
    arms = (f"WHEN {_passes(dataset, route, branch)} THEN {key.sql}" for branch, key in enumerate(tested))
    return Key(f"CASE {' '.join(arms)} ELSE {last.sql} END", range(below[0].values.start, last.values.stop))


def representative_code(dataset: Dataset, feature: int, routes: Iterable[Route]) -> Key:
    """A key for a fine code that every route sends the same way as the row's, and that such rows share."""
    cuts = sorted({route.cut for route in routes if route.feature == feature} - {NO_CUT})
    encoding = dataset.features[feature]
    arms = "".join(f" WHEN {dataset.fine_code_sql(feature)} <= {cut} THEN {cut}" for cut in cuts)
    beyond = (encoding.largest + 1) * encoding.steps
    itself = dataset.engine.dialect.narrow(f"f{feature}", beyond)
    sql = f"CASE WHEN f{feature} <= {encoding.last_unordered} THEN {itself}{arms} ELSE {beyond} END"
    return Key(sql, range(beyond + 1))


def _passes(dataset: Dataset, route: Route, branch: int) -> str:
    """The SQL condition that a coded row takes this branch of the route."""
    column = f"f{route.feature}"
    last_unordered = dataset.features[route.feature].last_unordered
    if route.cut == NO_CUT and route.otherwise == branch:
        others = [str(code) for code in (MISSING, *route.listed) if route.branch(code) != branch]
        return f"{column} NOT IN ({', '.join(others)})" if others else "1 = 1"
    listed = [str(code) for code in range(last_unordered + 1) if route.branch(code) == branch]
    tests = [f"{column} IN ({', '.join(listed)})"] if listed else []
    if route.cut != NO_CUT:
        fine = dataset.fine_code_sql(route.feature)
        comparison = ">" if branch else "<="
        tests.append(f"{column} > {last_unordered} AND {fine} {comparison} {route.cut}")
    return f"({' OR '.join(tests or ['1 = 0'])})"
