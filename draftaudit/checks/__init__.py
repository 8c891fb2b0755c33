"""One package for each check. Its `__init__` declares and judges it, and imports no torch."""
