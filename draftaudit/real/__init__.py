"""Audits a real model from outside: a running server, or text that was already sampled."""
