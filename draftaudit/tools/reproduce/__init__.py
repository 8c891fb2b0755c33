"""Turns a failed case into a script that shows its fault without draftaudit.

scenes.py finds one request's rounds that show it, calls.py records the engine's call for each of them,
literals.py writes that call's arguments as Python, script.py puts it together, and rehearsal.py runs it.
"""

from draftaudit.errors import AuditError


class NoReproducer(AuditError):
    """The message says why, as the end of a sentence."""
