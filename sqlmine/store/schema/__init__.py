"""The stored tables, and how each kind of result becomes rows of them and back."""
