"""What the searches of a change and of an experiment share."""
