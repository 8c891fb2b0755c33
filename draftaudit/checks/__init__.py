"""Holds one package for each check. Its `__init__` declares and judges the check, and imports no torch."""
