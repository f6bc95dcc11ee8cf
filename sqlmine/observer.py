"""How long work tells the outside what it is doing."""

import warnings
from collections.abc import Callable

Progress = Callable[[str], None]
"""Is told of each activity as it starts."""


def unreported(activity: str) -> None:
    """The `Progress` of work that nobody follows."""


class Observer:
    """Hears of progress and of every statement. This base class passes on only notices, as warnings."""

    def progress(self, activity: str) -> None:
        """Hear that work has moved on to `activity`."""

    def notice(self, message: str) -> None:
        """Tell the user something that they should know, where no result carries it."""
        warnings.warn(message, stacklevel=2)

    def statement(self, sql: str) -> None:
        """Hear that `sql` is about to run."""
