"""The check on connecting: each expression that sqlmine relies on must give a known value."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlmine.base.errors import DatabaseError
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType, spell
from sqlmine.engines.dialect import Dialect
from sqlmine.engines.reader import Reader

ODD_TEXT = 'it\'s \\n "%%s" ? ${x} é漢'
LITERALS = {
    ValueType.BOOLEAN: "true",
    ValueType.INTEGER: "9007199254740993",
    ValueType.DECIMAL: "123456789012345678.91",
    ValueType.DATE: "1960-02-29",
    ValueType.TIMESTAMP: "1960-02-29 23:59:58.123456",
    ValueType.TEXT: ODD_TEXT,
}
SIDE = 16
"""The hash is tried on a square of so many numbers by so many."""


class Check(NamedTuple):
    """An expression, and the number or the exact spelling that it must give."""

    subject: str
    sql: str
    expected: float | str | None
    type: ValueType = ValueType.TEXT
    """How a text that it gives is spelt."""

    def finding(self, given: object) -> str | None:
        """What is wrong with the value that the engine gave, if anything."""
        value = spell(self.type, given, None) if isinstance(given, str) else given
        return None if value == self.expected else f"{self.subject} gives {given!r}, not {self.expected!r}"


def check_dialect(reader: Reader) -> None:
    """Run all the checks in one query, and refuse the connection if any fails."""
    checks = [*_of_values(reader.dialect), *_of_texts(reader.dialect), *_of_times(reader.dialect)]
    checks += [*_of_numbers(reader.dialect), *_of_queries(reader.dialect)]
    try:
        findings = list(filter(None, map(Check.finding, checks, _values(reader, checks))))
    except DatabaseError:
        _require_answer(reader)
        findings = [_first_failure(reader, checks)]
    if findings:
        raise DatabaseError(
            f"{reader.name} does not read SQL as sqlmine's {reader.dialect.name} dialect expects,"
            f" so its counts could be wrong: {'; '.join(findings).removesuffix('.')}. Nothing was read."
        )


def _require_answer(reader: Reader) -> None:
    """If even the plainest query fails, the dialect is not to blame."""
    try:
        reader.rows("SELECT 1")
    except DatabaseError as error:
        raise DatabaseError(
            Message("Cannot connect to {name}. {cause}", name=reader.name, cause=error.message)
        ) from None


def _values(reader: Reader, checks: list[Check]) -> tuple[object, ...]:
    items = (f"{check.sql} AS check{place}" for place, check in enumerate(checks))
    return reader.row("SELECT " + ",\n  ".join(items))


def _first_failure(reader: Reader, checks: list[Check]) -> str:
    """Find by halving which of some checks the engine refuses."""
    half = (len(checks) + 1) // 2
    try:
        _values(reader, checks[:half])
    except DatabaseError as error:
        return f"{checks[0].subject} fails. {error}" if half == 1 else _first_failure(reader, checks[:half])
    return _first_failure(reader, checks[half:]) if checks[half:] else "the checks fail only together"


def _holds(subject: str, condition: str) -> Check:
    return Check(subject, f"CASE WHEN {condition} THEN 1 ELSE 0 END", 1)


def _of_values(dialect: Dialect) -> Iterator[Check]:
    for value_type, text in LITERALS.items():
        sql = dialect.spelt(dialect.literal(text, value_type), value_type)
        yield Check(f"a {value_type} as text", sql, text, value_type)
    for value_type, lower in {
        ValueType.INTEGER: "9007199254740992",
        ValueType.DECIMAL: "123456789012345678.9",
    }.items():
        first, second = (dialect.literal(text, value_type) for text in (lower, LITERALS[value_type]))
        yield _holds(f"comparing a large {value_type}", f"{first} < {second}")
    double = dialect.double(0.1 + 0.2)
    yield Check("a double", dialect.position(double, ValueType.DOUBLE), 0.1 + 0.2)
    if dialect.spells_doubles:
        yield Check(
            "a double as text",
            dialect.cast(dialect.spelt(double, ValueType.DOUBLE), ValueType.DOUBLE),
            0.1 + 0.2,
        )
    nan = dialect.nan(ValueType.DOUBLE)
    yield Check("NaN as missing", dialect.value(nan, ValueType.DOUBLE), None)
    yield Check("NaN above a number", f"CASE WHEN {nan} > 0 THEN 1 ELSE 0 END", int(dialect.nan_is_greatest))
    yield Check("NULL as text", dialect.text(dialect.cast("NULL", ValueType.INTEGER)), None)
    yield Check("choosing by place", dialect.nth(["10", "20"], "2"), 20)
    yield Check("the place in a list", dialect.index_in("'b'", ["a", "b"], ValueType.TEXT), 2)


def _of_texts(dialect: Dialect) -> Iterator[Check]:
    string = dialect.string
    yield _holds("comparing text exactly", f"{dialect.exact_text(string('a'))} NOT IN ('A', 'á')")
    yield Check("the length of a text", dialect.length_sql.format(string("é漢")), 2)
    yield Check("a part of a text", dialect.substring_sql.format(string("é漢x"), 2, 1), "漢")
    yield Check("joining texts", dialect.concatenated([string("a"), string("b")]), "ab")
    yield Check(
        "cutting long text", dialect.abridged_sql.format("'abc'", 1), "a900150983cd24fb0d6963f7d28e17f72"
    )
    yield Check("text without gaps", dialect.squeezed(string("Very_high -")), "veryhigh")
    for text, number in {
        " -1.5e2 ": -150,
        "0.30000000000000004": 0.1 + 0.2,
        "nan": None,
        "1 kg": None,
    }.items():
        yield Check(f"the number in '{text}'", dialect.number_in(string(text)), number)
    yield _holds("finding thousands", dialect.has_thousands(string("1,200,000")))


def _of_times(dialect: Dialect) -> Iterator[Check]:
    def timestamp(subject: str, sql: str, expected: str) -> Check:
        return Check(subject, dialect.spelt(sql, ValueType.TIMESTAMP), expected, ValueType.TIMESTAMP)

    sunday = dialect.literal("1960-02-28 23:30:00.5", ValueType.TIMESTAMP)
    tuesday = dialect.literal("1960-03-01", ValueType.DATE)
    yield Check("the weekday", dialect.weekday_sql.format(sunday), 7)
    yield Check("the month", dialect.month_sql.format(sunday), 2)
    yield Check("the hour", dialect.hour_sql.format(sunday), 23)
    yield Check("the days between dates", dialect.days_sql.format(start=sunday, end=tuesday), 2)
    yield Check("a timestamp in seconds", dialect.position(sunday, ValueType.TIMESTAMP), -310_523_399.5)
    yield Check("a date in seconds", dialect.position(tuesday, ValueType.DATE), -310_435_200)
    yield _holds("comparing a date with a timestamp", dialect.is_later(tuesday, sunday))
    yield Check("a timestamp's day", dialect.spelt(dialect.day(sunday), ValueType.DATE), "1960-02-28")
    past_the_end = dialect.date_sql.format(year=2023, month=2, day=30)
    yield Check("a date from its parts", dialect.spelt(past_the_end, ValueType.DATE), "2023-03-02")
    yield timestamp("a Unix time", dialect.unix_time_sql.format(1_700_000_000), "2023-11-14 22:13:20")
    if dialect.has_zoned_type:
        noon = dialect.literal("2024-07-01 14:00:00+02:00", ValueType.TIMESTAMPTZ)
        yield timestamp("the time in a zone", dialect.local_time(noon, "Asia/Tokyo"), "2024-07-01 21:00:00")
        yield timestamp("the time at an offset", dialect.local_time(noon, "-03:30"), "2024-07-01 08:30:00")
        yield Check("an instant in seconds", dialect.position(noon, ValueType.TIMESTAMPTZ), 1_719_835_200)


def _of_numbers(dialect: Dialect) -> Iterator[Check]:
    exact = dialect.as_decimal(dialect.double(0.00015))
    yield Check("rounding a double", dialect.rounded(dialect.double(0.125), 2), 0.13)
    yield Check("rounding a decimal", dialect.rounded_decimal(exact, 4), 0.0002)
    yield Check("a number with two decimals", dialect.fixed_point(dialect.double(2.5), 2), "2.50")
    yield Check("the whole part", dialect.floor(dialect.double(2.7)), 2)
    yield Check("whole division", dialect.divide("1700000000999", 1000), 1_700_000_000)
    yield Check("adding small integers", f"{dialect.narrow('200', 400)} + {dialect.narrow('200', 400)}", 400)
    yield Check("the greatest", dialect.greatest(["1", "3", "2"]), 3)
    yield _holds("the logarithm", f"ABS(LN(EXP({dialect.double(2)})) - 2) < {dialect.double(1e-12)}")
    yield _holds("a random number", f"ABS({dialect.random_sql} - 0.5) <= 0.5")


def _of_queries(dialect: Dialect) -> Iterator[Check]:
    def numbers(alias: str, name: str, count: int) -> str:
        return dialect.inline_table(alias, [name], ([number] for number in range(count)))

    three, two = numbers("three", "a", 3), numbers("two", "b", 2)
    yield Check("a row without a partner", f"(SELECT COUNT(b) FROM {three} LEFT JOIN {two} ON a = b)", 2)
    yield Check("the greatest of no rows", f"(SELECT MAX(a) FROM {three} WHERE a > 5)", None)
    shadowed = f"(SELECT a + 1 AS a FROM {three} WHERE a < 1) AS shadowed"
    yield Check("a column beside its alias", f"(SELECT COUNT(*) FROM {shadowed})", 1)
    columns = [(name, ValueType.INTEGER) for name in ("a", "b", dialect.cast("NULL", ValueType.INTEGER))]
    square = f"{numbers('across', 'a', SIDE)} CROSS JOIN {numbers('down', 'b', SIDE)}"
    is_even = f"COUNT(DISTINCT u) = {SIDE**2} AND MIN(u) >= 0 AND MAX(u) < 1 AND ABS(AVG(u) - 0.5) < 0.1"
    hashed = f"(SELECT {dialect.uniform(columns, seed=0)} AS u FROM {square}) AS hashed"
    yield Check("the hash that draws samples", f"(SELECT {_holds('', is_even).sql} FROM {hashed})", 1)
