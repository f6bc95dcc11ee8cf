"""The kinds of target. All that sets one apart from another is behind its `Objective`."""
