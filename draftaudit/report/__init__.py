"""The `Report` of a run, and its renderers."""
