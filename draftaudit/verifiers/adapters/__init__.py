"""One package for each engine. Its `__init__` declares the adapters, and imports no torch."""
