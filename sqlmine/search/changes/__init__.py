"""Why a metric changed between two sets of rows."""
