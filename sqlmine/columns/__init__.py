"""What the columns hold, which of them to learn from, and which may leak the target."""
