"""From a user's table to counts: reading, profiling, coding and the counting queries."""
