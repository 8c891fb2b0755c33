"""Provides targets, proposals and window policies whose law is known exactly."""
