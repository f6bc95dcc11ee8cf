"""A source's rows as small integers, and every query over them. Learners start at `Dataset.sums`."""
