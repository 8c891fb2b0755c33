"""Turns a failed case into a script that shows its fault without draftaudit.

counterexamples.py finds one request's rounds that show it, calls.py records the engine's call for each,
literals.py writes that call's arguments as Python, script.py puts it together, and running.py runs it.
"""

from draftaudit.errors import AuditError


class NoReproducer(AuditError):
    """No script can show the fault. The message says why, as the end of a sentence."""

    code = "no-reproducer"
