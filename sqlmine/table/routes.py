"""Which branch a row takes at a node, and the SQL that moves the rows of many nodes in one join."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import MISSING
from sqlmine.values import ValueType

NO_CUT = -1


@dataclass(frozen=True)
class Route:
    feature: int
    missing: int
    otherwise: int
    cut: int = NO_CUT
    """Finest codes up to this one take branch 0."""
    listed: Mapping[int, int] = field(default_factory=dict)
    """Codes whose branch is stated one by one."""
    threshold: float | None = None
    """On a mixed column, the number that `cut` stands for, if it is not simply a value of the table."""

    @property
    def branches(self) -> int:
        return max(1, self.missing, self.otherwise, *self.listed.values()) + 1

    def branch(self, code: int) -> int:
        if code == MISSING:
            return self.missing
        return self.listed.get(code, 0 if code <= self.cut else self.otherwise)


Test = tuple[Route, int]
"""That a row takes a certain branch of a route."""


def routes_table(table: CodedTable, routes: Mapping[int, Route], children: Mapping[int, range]) -> str:
    """One row per node. The branches of the codes that are looked up are the digits of a string."""
    digits = _digits(routes.values())

    def lookup(route: Route) -> str:
        codes = range(table.features[route.feature].looked_up + 1)
        return "".join(str(route.branch(code)).zfill(digits) for code in codes)

    return table.engine.dialect.inline_table(
        "route",
        ["parent", "first_child", "feature", "cut", "if_other", "lookup"],
        [
            (node, children[node].start, way.feature, way.cut, way.otherwise, lookup(way))
            for node, way in routes.items()
        ],
    )


def child_sql(table: CodedTable, routes: Iterable[Route]) -> str:
    """The next node of a row that is joined to `routes_table`."""
    routes = list(routes)
    dialect, digits = table.engine.dialect, _digits(routes)

    def branch(feature: int) -> str:
        place = f"{dialect.narrow(f'f{feature}', 2**16)} * {digits} + 1"
        return (
            f"CASE WHEN f{feature} <= {table.features[feature].looked_up}"
            f" THEN {dialect.cast(f'SUBSTR(lookup, {place}, {digits})', ValueType.INTEGER)}"
            f" WHEN {table.finest(feature)} <= cut THEN 0 ELSE if_other END"
        )

    arms = (
        f"WHEN {feature} THEN {branch(feature)}" for feature in sorted({route.feature for route in routes})
    )
    return f"first_child + CASE feature {' '.join(arms)} END"


def _digits(routes: Iterable[Route]) -> int:
    return len(str(max(route.branches for route in routes) - 1))


def takes_sql(table: CodedTable, route: Route, branch: int) -> str:
    """Whether a row of the coded table takes a branch of a route."""
    code, looked_up = f"f{route.feature}", table.features[route.feature].looked_up
    taking = [str(one) for one in range(looked_up + 1) if route.branch(one) == branch]
    tests = [f"{code} IN ({', '.join(taking)})"] if taking else []
    if route.cut != NO_CUT:
        tests.append(
            f"{code} > {looked_up} AND {table.finest(route.feature)} {'>' if branch else '<='} {route.cut}"
        )
    elif route.otherwise == branch:
        tests.append(f"{code} > {looked_up}")
    return f"({' OR '.join(tests or ['1 = 0'])})"
