"""Builds the text of suites on the verifiers of subjects.py."""

import json
from pathlib import Path

SUBJECTS = Path(__file__).with_name("subjects.py")


def subject(function="keyed", *edits, path=SUBJECTS):
    """`edits` are pairs of text to find and text to put in its place."""
    patches = [{"file": path.name, "find": find, "replace": replace} for find, replace in edits]
    return {"adapter": "function", "path": str(path), "options": {"function": function}, "patches": patches}


def patched(verifier, file, find, replace):
    return verifier | {"patches": [{"file": file, "find": find, "replace": replace}]}


def suite(*cases, **defaults):
    usual = {"verifier": subject(), "target": "sticky", "proposal": "contrary", "window": 2, "trials": 20_000}
    usual["calls"] = 16
    named = [{"name": f"case-{number}"} | case for number, case in enumerate(cases or [{}])]
    return json.dumps(
        {"version": 1, "include": ["builtin:toys/markov"], "defaults": usual | defaults, "cases": named}
    )


def counts(cases):
    """All of some results that must repeat exactly."""
    return [case.model_dump(exclude={"seconds", "rerun"}) for case in cases]
