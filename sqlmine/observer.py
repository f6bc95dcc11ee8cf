"""How long work tells the outside what it is doing."""


class Observer:
    """Hears of progress and of every statement. This base class stays silent."""

    def progress(self, activity: str) -> None:
        """Work has moved on to `activity`."""

    def statement(self, sql: str) -> None:
        """`sql` is about to run."""
