"""Errors that a user can mend, and the lookup of names that users type."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from sqlmine.base.messages import Message

NAMES_LISTED = 12


class SqlmineError(Exception):
    """A problem whose message names the cause and the way out.

    A message that names options is a `Message`. Any other text is shown as it is.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)

    @property
    def message(self) -> Message:
        """The message, with options spelt as on the command line. Another `Message` may quote it."""
        return Message("{text}", text=self.args[0])

    def __str__(self) -> str:
        """The message, with options spelt as in Python: `max_leaves`, or `folds=0`."""
        return self.message.with_keywords


class DatabaseError(SqlmineError):
    """The database refused a statement or a connection."""


class DriftError(SqlmineError):
    """New rows differ grossly from the training rows."""


class RowsChangedError(DatabaseError):
    """Two scans of one source found different rows."""


def match_name(typed: str, names: Iterable[str]) -> str | None:
    """The name that `typed` means: itself, or the only one that differs in case or Unicode form."""
    if not isinstance(typed, str):
        raise SqlmineError(f"A name must be text, not {typed!r}.")
    names = list(names)
    if typed in names:
        return typed
    alike = [name for name in names if _folded(name) == _folded(typed)]
    return alike[0] if len(alike) == 1 else None


def find_name(kind: str, typed: str, names: Iterable[str]) -> str:
    """The name that `typed` means, as in `match_name`. If none, an error suggests the nearest one."""
    names = list(names)
    name = match_name(typed, names)
    if name is None:
        raise SqlmineError(f"There is no {kind} '{typed}'. {_suggestion(kind, typed, names)}")
    return name


def _suggestion(kind: str, typed: str, names: list[str]) -> str:
    if not names:
        return f"There are no {kind}s yet."
    by_folded = {_folded(name): name for name in names}
    close = get_close_matches(_folded(typed), by_folded, n=1)
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    more = f" and {len(names) - NAMES_LISTED} more" if len(names) > NAMES_LISTED else ""
    return f"Choose from: {', '.join(names[:NAMES_LISTED])}{more}."


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def require_unicode(text: str) -> None:
    """Refuse text with surrogates, which no driver takes.

    That is how the bytes of a command line arrive if they are not in its encoding.
    """
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise SqlmineError(
            f"The character {text[error.start]!a} is not valid Unicode. Check the terminal's encoding."
        ) from None


def first_line(error: BaseException) -> str:
    """The first line of an error's message, or its type's name if it has no message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
