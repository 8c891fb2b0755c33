"""Finds what this machine offers the backends: its processor, its C compiler and its clock."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from draftaudit.errors import BackendError

_ABSENT = object()
_WAY_OUT = "or pass `--backend interpreter`, which is tens of thousands of times slower."


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str


class Processor(NamedTuple):
    model: str
    features: str


def find_compiler() -> Compiler:
    """Return the compiler that `$CC` names, or else the first of cc, gcc and clang on the path."""
    if chosen := os.environ.get("CC", "").strip():
        if compiler := _probe(chosen):
            return compiler
        raise BackendError(
            f"$CC is {chosen!r}, which doesn't run. Point it at gcc or clang, {_WAY_OUT}",
            code="backend.compiler",
        )
    for name in ("cc", "gcc", "clang"):
        if compiler := _probe(name):
            return compiler
    raise BackendError(
        "The native backend needs a C compiler, and none of cc, gcc and clang is on the path. "
        f"Install one (`apt install gcc`), name one in $CC, {_WAY_OUT}",
        code="backend.compiler",
    )


def _probe(command_line: str) -> Compiler | None:
    try:
        program, *flags = shlex.split(command_line)
        command = (shutil.which(program) or program, *flags)
        answer = subprocess.run([*command, "--version"], capture_output=True, text=True, check=True)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return Compiler(command, answer.stdout.partition("\n")[0])


@functools.cache
def processor() -> Processor:
    """Return the CPU's name, and the instruction sets that code compiled for it may use."""
    listing = Path("/proc/cpuinfo")
    first_core = listing.read_text().partition("\n\n")[0] if listing.exists() else ""
    pairs = (line.partition(":") for line in first_core.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in pairs}
    return Processor(
        model=fields.get("model name", platform.machine()),
        features=fields.get("flags") or fields.get("Features") or platform.node(),
    )


@contextmanager
def timing(record: Callable[[float], None]) -> Iterator[None]:
    """Tell `record` the seconds that a block, or each call of a function that it decorates, takes."""
    start = time.perf_counter()
    try:
        yield
    finally:
        record(time.perf_counter() - start)


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Set an attribute for the length of a block."""
    original = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if original is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, original)
