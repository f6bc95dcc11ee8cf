"""What is wrong with a table. docs/methods/checks.md has the ideas."""
