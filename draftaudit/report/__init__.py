"""Defines the `Report` of a run, and renders it."""
