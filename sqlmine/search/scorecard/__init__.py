"""Scorecards: short additive models, found by forward selection on sums of gradients."""
