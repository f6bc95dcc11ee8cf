"""How long work tells the outside what it is doing."""

import warnings


class Observer:
    """Hears of progress and of every statement. This base class passes on only notices, as warnings."""

    def progress(self, activity: str) -> None:
        """Work has moved on to `activity`."""

    def notice(self, message: str) -> None:
        """Something that the user should know, where no result carries it."""
        warnings.warn(message, stacklevel=2)

    def statement(self, sql: str) -> None:
        """`sql` is about to run."""
