"""Finds the release or the commit at which a case's verdict changes."""
