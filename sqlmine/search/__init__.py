"""The learners: NumPy over the sums of a dataset. They hold no SQL."""
