"""Defines the contract between the round loop and an adapter, and loads adapters with their sources."""
