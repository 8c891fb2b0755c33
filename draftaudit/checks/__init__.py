"""Pure functions from evidence to a `Finding`. Nothing here imports torch."""
