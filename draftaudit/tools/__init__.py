"""Holds the tools that build on a run: bisect, ledger, mutate and reproduce."""
