"""The exact figures of what a search found, from scans of all the source's rows."""
