"""Builds the table of engine releases by mode, with the confirmed findings that explain its failures."""
