"""Tells whether speculative decoding is really lossless. docs/command-line.md describes these names."""

import importlib
from typing import TYPE_CHECKING

from draftaudit.errors import AuditError, InputError
from draftaudit.version import VERSION

if TYPE_CHECKING:
    from draftaudit.api import audit_rollouts, run_case, run_suite
    from draftaudit.checks.finding import Finding
    from draftaudit.report.files import read_report
    from draftaudit.report.model import CaseResult, Report

__version__ = VERSION
__all__ = [
    "AuditError",
    "CaseResult",
    "Finding",
    "InputError",
    "Report",
    "audit_rollouts",
    "read_report",
    "run_case",
    "run_suite",
]


def __getattr__(name: str) -> object:
    """Import the other names on first use, so that `--help` and pytest's start-up stay quick."""
    if name in __all__:
        return getattr(importlib.import_module("draftaudit.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
