"""Paths and database URLs, and keeping secrets out of all that is shown or stored."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from sqlmine.base.errors import DatabaseError, SqlmineError, first_line

SCHEME = re.compile(r"(?:jdbc:)?([a-z][a-z0-9]*)(?:\+\w+)?://", re.IGNORECASE)
# A password may be typed with characters that should have been escaped. So it is taken to run to the last @,
# or to the next well-known option.
USER_PASSWORD = re.compile(r"(?:\w\w:/+[^:]*|^(?!.*\w\w:/)[^:/\\]{2,}):(.+)@", re.DOTALL)
OPTION = re.compile(r"(?<![\w%.-])([\w%.-]+?)\s*(?:=|%3d)", re.IGNORECASE)
SECRET_NAME = re.compile(r"(pas+w(or)?d|pwd|token|secret|scram_\w+_key)\d*\s*$", re.IGNORECASE)
WELL_KNOWN = (
    "host|port|user|dbname|options|application_name|connect_timeout|charset|unix_socket|user_id|use_ssl"
    "|ssl[-_]?(mode|ca|rootcert|cert|key|verify_identity)"
)
CONNECT_SECONDS = 15
"""How long a server may take to answer, unless its address says otherwise."""
HIDDEN = "***"
ORDINARY_WORDS = re.compile(r".{,6}|[a-zA-Z ]+")
"""Such a secret is hidden only where a message quotes it: elsewhere, the words may be the message's own."""


def scheme_of(database: object) -> str | None:
    """The scheme of a database's URL, in lower case and without a driver, or None if it is no URL."""
    scheme = SCHEME.match(database) if isinstance(database, str) else None
    return scheme[1].lower() if scheme else None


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
    """What a user typed as `DB`, with each secret hidden, so that it is fit to print."""
    hidden = {place for span in _secrets(address) for place in range(*span)}
    shown = []
    for place, letter in enumerate(address):
        if place not in hidden:
            shown.append(letter)
        elif place - 1 not in hidden:  # one mask for a whole run, which hides its length too
            shown.append(HIDDEN)
    return "".join(shown)


def without_secrets(message: str, address: str) -> str:
    """A driver's message with the address's secrets hidden. The message's own words stay.

    A parser may split, decode or escape a secret, and quote any piece of it.
    """
    typed = "".join(address[start - 1 : end] for start, end in _secrets(address))
    pieces = set(re.findall(r"\w+|\W", typed + unquote_plus(typed, errors="surrogateescape")))
    any_piece = "|".join(re.escape(form) for piece in pieces for form in {piece, repr(piece)[1:-1]})
    # What is quoted follows an opening quote or =, or another mark without a space.
    quoted = rf"""(?:(?<=\W['"]|.=)|(?<=[^\w\s])(?!\s))(?i:{any_piece})+(?!\w)"""
    public = shown_address(address)
    for start, end in _secrets(address):
        secret = address[start:end]
        if not ORDINARY_WORDS.fullmatch(secret):
            message = message.replace(secret, HIDDEN).replace(unquote(secret), HIDDEN)
    return re.sub(quoted, lambda run: run[0] if run[0].strip("'\" ") in public else HIDDEN, message)


def refused(address: str, error: Exception) -> DatabaseError:
    """The error for a failed connection, without the address's secrets.

    Raise it `from None`: the driver's own error may quote parts of the address.
    """
    cause = without_secrets(first_line(error), address)
    return DatabaseError(f"Cannot connect to {shown_address(address)}: {cause}")


def _secrets(address: str) -> list[tuple[int, int]]:
    """Where each password, token or key in an address starts and ends."""
    spans = [login.span(1) for login in USER_PASSWORD.finditer(address)]
    for option in OPTION.finditer(address):
        if SECRET_NAME.search(unquote(option[1])):
            mark_before = address[: option.start()][-1:]
            separator = {"?": "&", "&": "&", ";": ";"}.get(mark_before, "$")
            secret = re.split(rf"{separator}(?:{WELL_KNOWN})=", address[option.end() :])[0]
            spans.append((option.end(), option.end() + len(secret)))
    return spans
