"""Reads suites of cases from YAML into frozen `Case` objects. Nothing here imports torch."""
