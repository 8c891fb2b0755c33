"""Decides what a run will do, from a command's arguments, a suite or a launch line."""
