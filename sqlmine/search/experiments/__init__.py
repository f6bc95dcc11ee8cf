"""Where the effect of an experiment's arms differs."""
