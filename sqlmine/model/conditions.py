"""A test on one column, and its SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sqlmine.base.values import ValueType
from sqlmine.columns.mixed import among_terms
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect

Columns = Mapping[str, tuple[str, ValueType]]
"""The SQL and type of columns in a table that is scored, where these may differ from those in training."""


@dataclass(frozen=True)
class Condition:
    """A test on one column.

    A value passes if it meets every part that is set. NULL and NaN pass if `matches_null`.
    """

    column: str
    type: ValueType
    matches_null: bool
    above: str | None = None
    at_most: str | None = None
    among: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    remaining: tuple[str, ...] = ()
    """The values in training that `excluded` leaves, where they are the shorter way to say it."""
    scale: Scale | None = field(default=None, hash=False, repr=False)
    """A mixed column's scale. Its bounds are numbers, and its text is missing unless it can be placed.

    `among` and `excluded` then name answers that are off the scale.
    """

    @property
    def terms(self) -> int:
        """How many bounds and values it names; at least one."""
        bounds = (self.above is not None) + (self.at_most is not None)
        return max(bounds + len(self.among or self.remaining or self.excluded), 1)

    def narrowed(self, later: "Condition") -> "Condition":
        """Combine it with a condition further down the same path, whose bounds are the tighter."""
        matches_null = self.matches_null and later.matches_null
        excluded = tuple(dict.fromkeys(self.excluded + later.excluded))
        among = self.among if later.among is None else later.among
        if self.scale and among == ():
            # The answers off the scale are on no point of it either, so earlier tests on them still count.
            if not self.among:
                return Condition(
                    self.column, self.type, matches_null, among=(), excluded=excluded, scale=self.scale
                )
            among = self.among
        if among is not None:
            allowed = self.among or among
            kept = tuple(value for value in among if value not in excluded and value in allowed)
            return Condition(self.column, self.type, matches_null, among=kept, scale=self.scale)
        return Condition(
            self.column,
            self.type,
            matches_null,
            above=later.above or self.above,
            at_most=later.at_most or self.at_most,
            excluded=excluded,
            scale=self.scale,
            remaining=tuple(value for value in self.remaining or later.remaining if value not in excluded),
        )

    def sql(self, dialect: Dialect, columns: Columns | None = None) -> str:
        """The test as SQL, over the column as `columns` gives it, or else by its name."""
        column, actual = columns[self.column] if columns else (dialect.quote(self.column), self.type)
        if self.scale:
            on_scale = self._scale_sql(dialect, self.scale, column, actual)
            answers = self.among or self.excluded
            if not answers:
                return on_scale
            listed = ", ".join(dialect.literal(answer, ValueType.TEXT) for answer in answers)
            is_named = f"{dialect.exact_text(column)} IN ({listed})"
            return is_named if self.among else f"{on_scale} AND NOT COALESCE({is_named}, FALSE)"
        tests = self._value_tests(dialect, dialect.comparable(column, actual), actual)
        missing = [f"{column} IS NULL"]
        if actual in dialect.nan_types:
            fails_bound = self.at_most is not None or (self.above is not None and not dialect.nan_is_greatest)
            nan_passes = not fails_bound and self.among is None
            if nan_passes and not self.matches_null:
                tests.append(dialect.is_nan(column, actual, negated=True))
            elif self.matches_null and not nan_passes:
                missing.append(dialect.is_nan(column, actual))
        if self.among == ():
            return _any(missing) if self.matches_null else "1 = 0"
        present = " AND ".join(tests or [f"{column} IS NOT NULL"])
        return _any([present, *missing]) if self.matches_null else present

    def _scale_sql(self, dialect: Dialect, scale: Scale, column: str, actual: ValueType) -> str:
        """The test on a mixed column's scale.

        Text that cannot be placed is whatever is left, so with NULL the test is for being nowhere else.
        """
        number = dialect.value(column, actual) if actual.is_number else scale.number_sql(dialect, column)
        within = [] if self.among == () else scale.within(self.above, self.at_most)
        inside = {placed.point for placed in within}
        terms = [placed.term for placed in scale.terms if (placed.point in inside) != self.matches_null]
        tests = self._number_tests(dialect, number) if scale.has_numbers else []
        if not actual.is_number:
            tests += among_terms(dialect, column, terms)
        tests = tests or ["FALSE"]
        if self.matches_null:
            return f"NOT COALESCE({' OR '.join(tests)}, FALSE)"
        return _any(tests)

    def _number_tests(self, dialect: Dialect, number: str) -> list[str]:
        """The tests for the numbers that pass or, with `matches_null`, for those that fail."""
        above, at_most = (
            bound and dialect.literal(bound, ValueType.DOUBLE) for bound in (self.above, self.at_most)
        )
        if not (above or at_most):
            all_pass = self.among != ()
            return [f"{number} IS NOT NULL"] if all_pass != self.matches_null else []
        if self.matches_null:
            return [f"{number} {fails} {bound}" for fails, bound in (("<=", above), (">", at_most)) if bound]
        bounds = ((">", above), ("<=", at_most))
        return [" AND ".join(f"{number} {passes} {bound}" for passes, bound in bounds if bound)]

    def _value_tests(self, dialect: Dialect, column: str, actual: ValueType) -> list[str]:
        def literal(value: str) -> str:
            sql = dialect.literal(value, self.type)
            return dialect.comparable(sql, actual) if actual.is_moment and actual is not self.type else sql

        tests = []
        for bound, operator in ((self.above, ">"), (self.at_most, "<=")):
            if bound is not None:
                special = dialect.comparison(column, operator, bound, self.type)
                tests.append(special or f"{column} {operator} {literal(bound)}")
        for values, for_single, for_several in ((self.among, "=", "IN"), (self.excluded, "<>", "NOT IN")):
            if values:
                listed = ", ".join(map(literal, values))
                tests.append(
                    f"{column} {for_single} {listed}"
                    if len(values) == 1
                    else f"{column} {for_several} ({listed})"
                )
        return tests


def merged(path: Iterable[Condition]) -> tuple[Condition, ...]:
    """The conditions down a path of a tree, with those on one column made one."""
    by_column: dict[str, Condition] = {}
    for condition in path:
        earlier = by_column.get(condition.column)
        by_column[condition.column] = earlier.narrowed(condition) if earlier else condition
    return tuple(by_column.values())


def rescaled(conditions: Iterable[Condition], name: str, scale: Scale) -> tuple[Condition, ...]:
    """The conditions, with those on one column reading its text by another scale."""
    return tuple(replace(test, scale=scale) if test.column == name else test for test in conditions)


def conjunction(conditions: Iterable[Condition], dialect: Dialect, columns: Columns | None = None) -> str:
    """The SQL for the rows that meet all the conditions."""
    return " AND ".join(condition.sql(dialect, columns) for condition in conditions) or "1 = 1"


def unmatched_by(conditions: Iterable[str]) -> str:
    """A condition for the rows that meet none of these."""
    return f"NOT COALESCE({' OR '.join(f'({condition})' for condition in conditions)}, FALSE)"


def _any(tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"
