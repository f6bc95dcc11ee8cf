"""Paths and database URLs, and keeping secrets out of all that is shown or stored."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from sqlmine.errors import DatabaseError, SqlmineError, first_line

SCHEME = re.compile(r"(?:jdbc:)?([a-z][a-z0-9]*)(?:\+\w+)?://", re.IGNORECASE)
SECRETS = (
    re.compile(r"(?<=[?&;\s])\w*(?:password|passwd|pwd|token|secret)=([^&;]*)", re.IGNORECASE),
    # Up to the last @, since a password may be typed with characters that should have been escaped.
    re.compile(r"\w\w:/+[^:/\s]*:(.*)@", re.DOTALL),
)
HIDDEN = "***"


def scheme_of(database: object) -> str | None:
    found = SCHEME.match(database) if isinstance(database, str) else None
    return found[1].lower() if found else None


def local_path(typed: str | Path) -> Path:
    """The path with `~` expanded. As in a shell, `~name` stays as it is if there is no such user."""
    path = Path(typed)
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            with suppress(RuntimeError):
                path = path.expanduser()
            return path
    raise SqlmineError(f"{shown_address(str(typed))!a} holds a character that no path can.")


def shown_address(address: str) -> str:
    """What a user typed as `DB`, fit to print."""
    for pattern in SECRETS:
        address = pattern.sub(lambda found: _masked(found, HIDDEN), address)
    return address


def refused(address: str, error: Exception) -> DatabaseError:
    """Raise it `from None`: the driver's own error may quote parts of the address."""
    message = first_line(error)
    for pattern in SECRETS:
        for secret in filter(None, pattern.findall(address)):
            for part in sorted(
                {secret, unquote(secret), *re.split(r"[@/?#:]", secret)} - {""}, key=len, reverse=True
            ):
                message = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", HIDDEN, message)
    return DatabaseError(f"Cannot connect to {shown_address(address)}: {message}")


def _masked(found: re.Match[str], mask: str) -> str:
    return found.string[found.start() : found.start(1)] + mask + found.string[found.end(1) : found.end()]
