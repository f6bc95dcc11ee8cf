"""The change in a metric between two periods."""
