"""Reads YAML and the numbers in it, and says where a mistake stands."""
