"""Targets, proposals and window policies whose law is known."""
