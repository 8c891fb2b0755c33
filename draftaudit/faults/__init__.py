"""Explains failures: groups them by cause, names the known faults, and compares them with a baseline."""
