"""Builds a program from a kernel in two steps, both cached: Python to C, and C to a library."""

import functools
import hashlib
import json
import platform
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from draftaudit.backends import triton_api
from draftaudit.backends.machine import Compiler, find_compiler, processor, timing
from draftaudit.backends.native import cache, marks, taps
from draftaudit.backends.native.fingerprint import fingerprint
from draftaudit.backends.native.ir import Untranslatable
from draftaudit.backends.native.parser import parse
from draftaudit.backends.native.program import Program
from draftaudit.backends.native.sites import StopSite, Tap, Translation, Variant
from draftaudit.backends.native.translate import translate
from draftaudit.backends.tracing import Frame
from draftaudit.backends.triton_api import Launch
from draftaudit.errors import BackendError

_HERE = Path(__file__).parent
_HEADERS = ("lanes.h", "functions.h", "runtime.h")
# Nothing here may change a result: no fused multiply-adds and no fast maths, and integers wrap.
_FLAGS = ("-O2", "-ffp-contract=off", "-fwrapv", "-fno-math-errno", "-w", "-pipe", "-shared", "-fPIC")
# A translated kernel is compiled in many variants, and most run briefly. These compile a third faster.
_FOR_TRANSLATIONS = ("-O1", "-finline-small-functions", "-ftree-vectorize")
# Some systems harden code by default, in ways that fibers.h's stacks trip or make slow.
_UNHARDENED = ("-U_FORTIFY_SOURCE", "-fno-stack-clash-protection")
_FOR_THIS_CPU = "-march=native" if platform.machine() in ("x86_64", "AMD64") else "-mcpu=native"


class ProgramBuilder:
    def __init__(self, fold: bool, count_seconds: Callable[[float], None]) -> None:
        self.compiler = find_compiler()
        self._fold = fold
        self._count_seconds = count_seconds

    def program(self, launch: Launch, traced: bool) -> Program:
        with timing(self._count_seconds):
            translation = _cached_translation(launch, self._fold, traced)
        name = launch.kernel.__name__
        headers = _header("fibers.h") if translation.pauses else ""
        if translation.taps and not traced:
            headers += _header("capture.h")
        compile = functools.partial(self._library, name, headers + translation.source)
        return Program(name, launch.parameters(), translation, compile, functools.partial(self._part, name))

    def plain_library(self, name: str, source: str) -> Path:
        with timing(self._count_seconds):
            return compiled(name, source, self.compiler)

    def _library(self, name: str, source: str, variant: Variant) -> Path:
        assumed = [f"-D{field.upper()}={value:d}" for field, value in variant._asdict().items()]
        with timing(self._count_seconds):
            return with_runtime(name, source, self.compiler, *_FOR_TRANSLATIONS, *assumed)

    def _part(self, name: str, source: str) -> Path:
        with timing(self._count_seconds):
            return with_runtime(name, source, self.compiler, *_FOR_TRANSLATIONS, "-DPART")


def with_runtime(name: str, source: str, compiler: Compiler, *extra_flags: str) -> Path:
    """Return the library for a kernel's C, which is compiled after this package's headers."""
    return compiled(name, "".join(map(_header, _HEADERS)) + source, compiler, *extra_flags)


def compiled(name: str, source: str, compiler: Compiler, *extra_flags: str) -> Path:
    """Compile this C, and return the library. It comes from the cache if it is there."""
    flags = (*_FLAGS, *_UNHARDENED, _FOR_THIS_CPU, *extra_flags)
    key = (source, flags, compiler, processor(), platform.libc_ver())
    return cache.fetch(key, ".so", lambda: _compile(name, source, compiler, flags)).path


def _cached_translation(launch: Launch, fold: bool, traced: bool) -> Translation:
    found = fingerprint(launch.kernel, launch.specialisation, sorted(launch.options.items()))
    if found is None:
        return _translation(launch, fold, traced)
    key = (found.description, fold, traced, triton_api.VERSION, triton_api.settings(), _own_version())
    entry = cache.fetch(key, ".json", lambda: _encode(_translation(launch, fold, traced), found.files))
    return _decode(entry.content, found.files)


def _translation(launch: Launch, fold: bool, traced: bool) -> Translation:
    try:
        if traced:  # it may be given words that no generator would draw, so it gets no marks
            lowered = launch.lower()
            kernel = parse(lowered.text)
            tapped = taps.insert(kernel, lowered.function_at)
        else:
            kernel = marks.marked_kernel(launch)
            tapped = taps.insert_captures(kernel)
        translation = translate(kernel, tapped, fold)
    except Untranslatable as error:
        place = "".join(f" ({file}:{line})" for file, line in _outside_triton(error.frames)[:1])
        raise BackendError(
            f"The native backend can't translate {error} in {launch.kernel.__name__}{place}. "
            "Use `--backend cuda`, or `--backend interpreter` with few trials.",
            code="backend.untranslatable",
            kernel=launch.kernel.__name__,
            what=str(error),
        ) from None
    return translation._replace(
        checks=[check._replace(frames=_outside_triton(check.frames)) for check in translation.checks],
        taps=[tap._replace(frames=_outside_triton(tap.frames)) for tap in tapped],
    )


def _outside_triton(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    return tuple(frame for frame in frames if not triton_api.is_own_file(frame.file))


def _encode(translation: Translation, files: list[str]) -> bytes:
    """Return a translation as JSON. Files are saved by their numbers, so a checkout can move."""
    numbers = {file: number for number, file in enumerate(files)}

    def numbered(frames: tuple[Frame, ...]) -> list[tuple[int | str, int]]:
        return [(numbers.get(file, file), line) for file, line in frames]

    def encoded(sites: list[StopSite] | list[Tap]) -> list[dict[str, object]]:
        return [site._asdict() | {"frames": numbered(site.frames)} for site in sites]

    fields = {"checks": encoded(translation.checks), "taps": encoded(translation.taps)}
    return json.dumps(
        translation._asdict() | fields | {"marks": list(map(numbered, translation.marks))}
    ).encode()


def _decode(content: bytes, files: list[str]) -> Translation:
    names = dict(enumerate(files))

    def named(frames: list[list]) -> tuple[Frame, ...]:
        return tuple(Frame(names.get(file, file), line) for file, line in frames)

    saved = Translation(**(fields := json.loads(content)))
    for site in fields["checks"] + fields["taps"]:
        site["frames"] = named(site["frames"])
    return saved._replace(
        checks=[StopSite(**check) for check in fields["checks"]],
        taps=[Tap(**tap | {"ends": tuple(tap["ends"])}) for tap in fields["taps"]],
        marks=list(map(named, fields["marks"])),
    )


def _compile(name: str, source: str, compiler: Compiler, flags: tuple[str, ...]) -> bytes:
    try:
        with tempfile.TemporaryDirectory(prefix="draftaudit-") as folder:
            library = Path(folder, "kernel.so")
            command = [*compiler.command, *flags, "-o", str(library), "-x", "c", "-", "-lm"]
            subprocess.run(command, input=source, capture_output=True, text=True, check=True)
            return library.read_bytes()
    except (OSError, subprocess.CalledProcessError) as error:
        details = getattr(error, "stderr", "")[:1000].strip() or error
        raise BackendError(
            f"{compiler.version} couldn't compile the C for {name}. The native backend needs gcc or clang, "
            f"with the C library's headers (`apt install gcc libc6-dev`). $CC can name another.\n{details}",
            code="backend.compiler",
        ) from None


@functools.cache
def _header(name: str) -> str:
    return (_HERE / name).read_text()


@functools.cache
def _own_version() -> str:
    """Return a hash of the translator, since any change to it makes old translations stale."""
    files = [*sorted(_HERE.glob("*.py")), Path(triton_api.__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
