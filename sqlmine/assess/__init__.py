"""Testing a model on rows that it did not see: fold plans, trials, metrics and verdicts."""
