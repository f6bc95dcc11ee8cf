"""Conditions on cells, written once for the working set and for the source."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect

TERMS_SIDE_BY_SIDE = 50
"""Longer chains of operators are bracketed, since some engines limit the depth of an expression."""


@dataclass(frozen=True)
class Operand:
    """A column in one engine's SQL."""

    dialect: Dialect
    column: str
    type: ValueType

    @property
    def sql(self) -> str:
        """The form in which it is compared exactly."""
        return self.dialect.comparable(self.column, self.type)

    @property
    def value(self) -> str:
        """The same, but NULL where it is NaN, which some engines take for the greatest number."""
        return self.dialect.value(self.column, self.type)

    @property
    def text(self) -> str:
        """Its value as text."""
        return self.dialect.spelt(self.column if self.type.is_text else self.value, self.type)

    def compared(self, operator: str, value: str) -> str:
        """A comparison with a value in its exact spelling."""
        sql = self.value if operator.startswith(">") else self.sql
        return f"{sql} {operator} {self.dialect.literal(value, self.type)}"

    def among(self, values: Iterable[str | None]) -> str:
        """A test that it has one of the values, of which None is NULL."""
        values = list(values)
        literals = [self.dialect.literal(value, self.type) for value in values if value is not None]
        tests = [f"{self.value} IS NULL"] if None in values else []
        if literals:
            listed = f"= {literals[0]}" if len(literals) == 1 else f"IN ({', '.join(literals)})"
            tests.append(f"{self.sql} {listed}")
        return any_of(tests)


CellTest = Callable[[Operand], str]
"""Writes a condition on one column."""


def any_of(tests: Sequence[str]) -> str:
    """A condition that any of the tests passes. It can stand beside AND."""
    return tests[0] if len(tests) == 1 else _chained(tests, " OR ".join)


def any_combination(operands: Sequence[Operand], combinations: Sequence[Sequence[str | None]]) -> list[str]:
    """Tests, any of which passes just where the columns have one of these combinations of values."""

    def listing(place: int) -> dict[tuple[str | None, ...], list[str | None]]:
        lists = defaultdict(list)
        for values in combinations:
            lists[*values[:place], *values[place + 1 :]].append(values[place])
        return lists

    place, lists = min(
        ((place, listing(place)) for place in range(len(operands))), key=lambda pair: len(pair[1])
    )
    others = [*operands[:place], *operands[place + 1 :]]
    return [
        " AND ".join(
            [
                *(other.among([value]) for other, value in zip(others, fixed, strict=True)),
                operands[place].among(listed),
            ]
        )
        for fixed, listed in lists.items()
    ]


def fingerprint(operands: Sequence[Operand]) -> str:
    """A value that two rows share just if they agree on all the columns. NULL agrees with NULL."""
    dialect = operands[0].dialect

    def part(operand: Operand) -> str:
        # A text may hold any separator, so its length says where it ends.
        length = dialect.text(dialect.length_sql.format(operand.text))
        pieces = [length, "':'", operand.text] if operand.type.is_text else [operand.text, "'|'"]
        return f"COALESCE({dialect.concatenated(pieces)}, '|')"

    return dialect.text_key(_chained(list(map(part, operands)), dialect.concatenated))


def _chained(terms: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    if len(terms) <= TERMS_SIDE_BY_SIDE:
        return f"({join(terms)})"
    starts = range(0, len(terms), TERMS_SIDE_BY_SIDE)
    return _chained([_chained(terms[start : start + TERMS_SIDE_BY_SIDE], join) for start in starts], join)
