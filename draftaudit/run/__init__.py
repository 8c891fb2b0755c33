"""Runs cases on workers, and turns their evidence into a report."""
