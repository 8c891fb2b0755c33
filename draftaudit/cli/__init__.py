"""Runs the command line. Each command is a module of this package, imported only when it is used."""

import argparse
import difflib
import importlib
import io
import os
import re
import signal
import sys
import traceback
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

import draftaudit
from draftaudit.errors import AuditError, InputError
from draftaudit.report.stale import set_aside
from draftaudit.run.folder import locked

COMMANDS = {
    "run": "audit the cases of a suite; the word `run` may be left out",
    "check": "audit a release, a checkout or a function with the standard battery",
    "live": "audit a running server and its real model",
    "rollouts": "test whether text that was already sampled follows a model",
    "init": "write a starter suite",
    "validate": "check a suite and list its cases",
    "compare": "say what changed between two reports",
    "bisect": "find the release or commit at which a case's verdict changes",
    "reproduce": "write a script that shows a failed case's fault without draftaudit",
    "record": "save real rows of p and q from Hugging Face models, for a case to replay",
    "merge": "judge the shards of a run together",
    "mutate": "see which small edits to a verifier the battery catches",
    "pin": "record the hashes of a release's files",
    "ledger": "regenerate the table of engine releases",
    "fit": "distil a small drafter on a toy",
    "export": "write a toy as checkpoints that an engine can serve",
    "schema": "print the JSON Schema of a suite",
}


def main(words: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if words is None else words)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with redirect_stdout(_Unbroken(sys.stdout)), redirect_stderr(_Unbroken(sys.stderr)):  # type: ignore[type-var]
        return _main(words)


def _main(words: list[str]) -> int:
    command = words.pop(0) if words and words[0] in COMMANDS else None
    module = importlib.import_module(f"{__name__}.{command or 'run'}")
    parser = _parser(command, module.__doc__)
    module.add_arguments(parser)
    try:
        arguments = _parse(parser, words, named=bool(command))
    except SystemExit as ending:
        if ending.code and command in (None, "run", "check", "merge", "live", "rollouts"):
            _set_reports_aside(words)
        raise
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return module.run(arguments)
    except AuditError as error:
        from draftaudit.report.text import for_log

        print("\n".join(map(for_log, f"error: {error}".split("\n"))), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt as interrupt:
        print(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]), file=sys.stderr)
        return 130
    except Exception:  # Python's own exit code for a bug of ours would be 1, which means a fault was found
        traceback.print_exc()
        return 3


def _parse(parser: argparse.ArgumentParser, words: list[str], named: bool) -> argparse.Namespace:
    if not named and words and (advice := _not_a_suite(words[0])):
        parser.error(advice)
    arguments, strays = parser.parse_known_args(words)
    if strays:
        flags = re.findall(r"--[\w-]+", parser.format_usage())
        parser.error(f"unrecognized argument {strays[0]!r}.{_suggestion(strays[0], flags)}")
    return arguments


def _set_reports_aside(words: list[str]) -> None:
    """Set aside the reports in the `--out` of a run with a bad argument, which has no result either."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--out", type=Path)
    with suppress(argparse.ArgumentError, InputError):
        if out := parser.parse_known_args(words)[0].out:
            with locked(out):
                set_aside(out)


class _Unbroken:
    """Wraps a stream so that it outlives a reader such as `head`, and the run still writes its reports."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)


def program() -> tuple[str, ...]:
    """Return the words that started this program."""
    return ("python", sys.argv[0]) if Path(sys.argv[0]).name == "run_audit.py" else ("draftaudit",)


def _not_a_suite(word: str) -> str | None:
    """Return advice if the first word was meant as a command or a verifier."""
    if word.startswith("-") or word.lower().endswith((".yaml", ".yml")):
        return None
    if word.startswith(("http://", "https://")):
        return "That is a server's address, not a suite. Put the command `live` before it."
    if re.search(r"\.py(:|$)|\.whl$|^[\w.-]+==\d", word):
        return f"{word!r} is a verifier, not a suite. Put the command `check` before it."
    if word.isalpha() and not os.path.lexists(word):
        return f"{word!r} is neither a command nor a suite.{_suggestion(word, COMMANDS)}"
    return None


def _suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:200].partition("=")[0], known, n=1)
    return f" Did you mean {close[0]}?" if close else " See --help."


def _parser(command: str | None, description: str | None) -> argparse.ArgumentParser:
    if command:
        return argparse.ArgumentParser(" ".join((*program(), command)), description=description)
    listing = "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        " ".join(program()),
        description="Tells whether speculative decoding is really lossless.",
        epilog=f"commands, each with its own --help:\n{listing}\n\n"
        "exit codes:\n"
        "  0  every case came out as expected\n"
        "  1  a fault was found, or a negative control slipped through\n"
        "  2  bad suite or arguments; nothing was run\n"
        "  3  the audit is incomplete: something was inconclusive or could not run",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"draftaudit {draftaudit.__version__}")
    return parser
