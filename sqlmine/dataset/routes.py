"""Which branch a coded row takes at a split, and keys that group rows by the branches that they take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import MISSING
from sqlmine.dataset.sums import CONSTANT, Key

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
    window: tuple[int, int] | None = None
    """In a sample, the fine codes a few rows below and above the cut, between which all rows may move it."""
    moved_to: str | None = None
    """The value to which they did."""

    @property
    def branches(self) -> int:
        return max(1, self.missing, self.otherwise, *self.listed.values()) + 1

    def branch(self, code: int) -> int:
        if code == MISSING:
            return self.missing
        return self.listed.get(code, 0 if code <= self.cut else self.otherwise)


Test = tuple[Route, int]
"""A row passes if it takes this branch of the route."""


def first_match(dataset: Dataset, rules: Sequence[Sequence[Test]]) -> Key:
    """The place of the first rule whose tests a row all passes; `len(rules)` if there is none."""
    conditions = (all_pass(dataset, tests) for tests in rules)
    arms = [f"WHEN {condition} THEN {place}" for place, condition in enumerate(conditions)]
    return Key(f"CASE {' '.join(arms)} ELSE {len(arms)} END", range(len(arms) + 1)) if arms else CONSTANT


def all_pass(dataset: Dataset, tests: Sequence[Test]) -> str:
    """A condition on coded rows."""
    return " AND ".join(_passes(dataset, *test) for test in tests) or "1 = 1"


def branch_key(dataset: Dataset, route: Route, below: Sequence[Key]) -> Key:
    """The key that belongs to a row's branch. Their values must follow on from each other."""
    *tested, last = below
    arms = (f"WHEN {_passes(dataset, route, branch)} THEN {key.sql}" for branch, key in enumerate(tested))
    return Key(f"CASE {' '.join(arms)} ELSE {last.sql} END", range(below[0].values.start, last.values.stop))


def representative_code(dataset: Dataset, feature: int, routes: Iterable[Route]) -> Key:
    """A fine code that every route sends the same way as the row's own, and that such rows share."""
    cuts = sorted({route.cut for route in routes if route.feature == feature} - {NO_CUT})
    encoding = dataset.features[feature]
    arms = "".join(f" WHEN {dataset.fine_code_sql(feature)} <= {cut} THEN {cut}" for cut in cuts)
    beyond = (encoding.largest + 1) * encoding.steps
    itself = dataset.engine.dialect.narrow(f"f{feature}", beyond)
    sql = f"CASE WHEN f{feature} <= {encoding.last_unordered} THEN {itself}{arms} ELSE {beyond} END"
    return Key(sql, range(beyond + 1))


def _passes(dataset: Dataset, route: Route, branch: int) -> str:
    code, unordered = f"f{route.feature}", dataset.features[route.feature].last_unordered
    if route.cut == NO_CUT and route.otherwise == branch:
        others = [str(one) for one in (MISSING, *route.listed) if route.branch(one) != branch]
        return f"{code} NOT IN ({', '.join(others)})" if others else "1 = 1"
    listed = [str(one) for one in range(unordered + 1) if route.branch(one) == branch]
    tests = [f"{code} IN ({', '.join(listed)})"] if listed else []
    if route.cut != NO_CUT:
        fine = dataset.fine_code_sql(route.feature)
        tests.append(f"{code} > {unordered} AND {fine} {'>' if branch else '<='} {route.cut}")
    return f"({' OR '.join(tests or ['1 = 0'])})"
