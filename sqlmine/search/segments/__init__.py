"""The search for short segments in which a target stands out."""
