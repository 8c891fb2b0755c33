"""Holds all that is particular to each engine, in a folder with its name."""
