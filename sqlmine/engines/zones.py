"""Time zones, spelt so that every engine reads them alike: by an IANA name, or as an offset east of UTC."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sqlmine.base.errors import SqlmineError

UTC_NAMES = ("UTC", "Etc/UTC", "+00:00")
UNNAMED = "SYSTEM"
"""MySQL's word for the zone of the server's machine, which no other engine can know."""
OFFSET = r"([-+]?)(\d\d?)(?::?(\d\d))?"
DAY_SECONDS = 86_400
YEARS_AHEAD = 15


def portable_zone(zone: str, dialect_name: str) -> str:
    """Respell an engine's own word for a fixed offset, whose sign the engines read in opposite ways."""
    if dialect_name == "postgresql":
        west_offset = re.fullmatch(rf"(?:[A-Za-z]*|<.*>){OFFSET}", zone)
        if west_offset:
            # In POSIX's form, which PostgreSQL reads as before, the brackets hold the usual sign.
            minutes_west = _minutes(west_offset)
            return f"<{_spelt(-minutes_west)}>{_spelt(minutes_west)}"
    if dialect_name == "spark":
        east_offset = re.fullmatch(rf"(?:UTC?|GMT)?{OFFSET}", zone)
        if east_offset:
            return _spelt(_minutes(east_offset))
    return zone


def fixed_offset(zone: str) -> int | None:
    """The minutes by which a zone is ahead of UTC, if it is spelt as an offset."""
    east_offset = re.fullmatch(OFFSET, zone) or re.fullmatch(rf"<{OFFSET}>[-+:\d]+", zone)
    return _minutes(east_offset) if east_offset else None


def iso_zone(zone: str) -> str:
    """A zone's name, or its offset as in `+05:30`."""
    minutes = fixed_offset(zone)
    return zone if minutes is None else _spelt(minutes)


def require_named(zone: str) -> str:
    """Give the zone back, unless only the server that a model was learned on knows which it is."""
    if zone == UNNAMED:
        raise SqlmineError(
            "The model reads times in its MySQL server's own zone, which has no name that another engine"
            " knows. Set the server's time_zone to a name or an offset, and learn it anew."
        )
    return zone


def offset_sql(unix_time: str, zone: str, first_year: int | None = None) -> str:
    """SQL for the seconds by which a zone is ahead of UTC at a Unix time, where an engine knows no zones.

    The changes of its clocks are written out, from `first_year` or else from last year.
    """
    minutes = fixed_offset(zone)
    if minutes is not None:
        return str(60 * minutes)
    this_year = date.today().year
    (_, earliest), *changes = _clock_changes(zone, first_year or this_year - 1, this_year + YEARS_AHEAD)
    if not changes:
        return str(earliest)
    arms = " ".join(f"WHEN {unix_time} >= {start} THEN {offset}" for start, offset in reversed(changes))
    return f"CASE {arms} ELSE {earliest} END"


def _clock_changes(zone: str, first_year: int, last_year: int) -> Iterator[tuple[int, int]]:
    """The Unix time at which these years begin and each at which the clocks change, with the offset."""
    start = int(datetime(first_year, 1, 1, tzinfo=UTC).timestamp())
    end = int(datetime(last_year + 1, 1, 1, tzinfo=UTC).timestamp())
    try:
        rules = ZoneInfo(require_named(zone))
    except (ZoneInfoNotFoundError, ValueError):
        raise SqlmineError(f"Python does not know the time zone {zone}. Run: pip install tzdata") from None

    def offset_at(moment: int) -> int:
        return (datetime.fromtimestamp(moment, rules).utcoffset() or timedelta()) // timedelta(seconds=1)

    yield start, offset_at(start)
    for day in range(start, end, DAY_SECONDS):
        new_offset = offset_at(day + DAY_SECONDS)
        if new_offset != offset_at(day):
            seconds = range(day, day + DAY_SECONDS + 1)
            change = bisect_left(seconds, True, key=lambda moment: offset_at(moment) == new_offset)
            yield seconds[change], new_offset


def _minutes(offset: re.Match[str]) -> int:
    """The signed minutes in a match of OFFSET."""
    sign, hours, minutes = offset.groups()
    return (-1 if sign == "-" else 1) * (60 * int(hours) + int(minutes or 0))


def _spelt(minutes: int) -> str:
    """An offset in the form `+05:30`."""
    sign = "-" if minutes < 0 else "+"
    hours, past_the_hour = divmod(abs(minutes), 60)
    return f"{sign}{hours:02}:{past_the_hour:02}"
