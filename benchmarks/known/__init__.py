"""Tables whose truth is known: shapes of pure noise, and shapes of signal."""
