"""Implements the DSpark and FlashMap drafters, and puts them under audit."""
