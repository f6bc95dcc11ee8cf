"""What all packages share: errors, limits, options, statistics, and values as text."""
