"""Asks a booted vLLM about the objects of its model runner, and keeps the answers in the cache.

A boot takes seconds, so a source is booted only for questions that no earlier run has asked.
"""

import ast
import hashlib
import pickle
from pathlib import Path
from typing import Any, Literal, NamedTuple

import filelock

from draftaudit import storage
from draftaudit.engines.vllm.loop import ENVIRONMENT
from draftaudit.loop.messages import BootSettings, Question
from draftaudit.loop.processes import EngineHost, WontBoot
from draftaudit.sources import unpacking
from draftaudit.sources.source import Source
from draftaudit.sources.trees import Bundle

ObjectPath = tuple[Any, ...]
"""Leads from the runner to a value. A step is an attribute's name, or a call's arguments and keywords."""
ARGUMENTS = "<arguments>"
"""A step to the arguments with which the runner made an object."""
MODULE = "<module>"
"""A step to the runner's module."""
PARTS = ("req_states", "sampler", "rejection_sampler", "structured_outputs_worker")
"""The runner's attributes that a round needs."""

_INSPECTION = Path(__file__).with_name("loop") / "inspection.py"
_SHIPPED = "vllm-runner"


class Answer(NamedTuple):
    """Describes what the booted engine has at a path."""

    kind: Literal["value", "named", "device", "part", "method", "object", "opaque", "absent"]
    detail: Any = None
    """The value; a module and a name in it; one of `PARTS`; or an object's type or attributes' names."""


class _Notes(NamedTuple):
    files: dict[str, str]
    """The SHA-256 of each file that the boots ran, by which the answers are known to be current."""
    answers: dict[BootSettings, dict[ObjectPath, Answer]]


class RunnerAnswers:
    """Answers questions on one source's runner, from the cache or else by booting it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._host: EngineHost | None = None
        self._file = storage.cache_folder("runners") / _key(source)
        shipped = source.origin.attachments.get(_SHIPPED)
        self._notes = pickle.loads(shipped) if shipped else self._cached()
        source.attachments[_SHIPPED] = lambda: pickle.dumps(self._notes)

    def ask(self, settings: BootSettings, path: ObjectPath) -> Answer:
        """Return what an engine with these settings has at the path, or raise `WontBoot`."""
        if path not in self._notes.answers.get(settings, ()):
            if isinstance(self._source.origin.tree, Bundle):
                raise WontBoot(f"{self._source.label} can't be booted on this machine. Run the case locally.")
            with filelock.FileLock(f"{self._file}.lock"):  # one worker boots, and the others wait for it
                self._notes = self._cached()
                if path not in self._notes.answers.get(settings, ()):
                    self._ask_engine(settings, path)
        return self._notes.answers[settings][path]

    def _cached(self) -> _Notes:
        if content := storage.read_checked(self._file):
            notes: _Notes = pickle.loads(content)
            if all(self._digest(path) == digest for path, digest in notes.files.items()):
                return notes
        return _Notes({}, {})

    def _digest(self, path: str) -> str | None:
        tree = self._source.origin.tree
        return hashlib.sha256(tree.read(path)).hexdigest() if tree.has(path) else None

    def _ask_engine(self, settings: BootSettings, path: ObjectPath) -> None:
        if self._host is None:
            code = unpacking.code_of(self._source)._replace(patched=_telling_patches(self._source))
            self._host = EngineHost(f"{__package__}.loop.inspection", code, ENVIRONMENT, "VLLM_")
        answers, files = self._host.ask(settings, Question(path))
        self._notes.answers.setdefault(settings, {}).update(answers)
        if not self._source.origin.is_published:
            self._notes.files.update(files)
        storage.write_checked(self._file, pickle.dumps(self._notes))


def _key(source: Source) -> str:
    origin = source.origin
    where = origin.release if origin.is_published else origin.root or origin.name
    inspection = sorted(file.read_bytes() for file in _INSPECTION.parent.glob("*.py"))
    return hashlib.sha256(repr((where, _telling_patches(source), inspection)).encode()).hexdigest()[:32]


def _telling_patches(source: Source) -> dict[str, bytes]:
    """Return the patched files, unless only kernels were edited, which can't change what the runner makes."""
    patched = {path: source.as_patched(path) for path in source.patched}
    same = all(
        _outside_kernels(code) == _outside_kernels(source.original(path)) for path, code in patched.items()
    )
    return {} if same else patched


def _outside_kernels(code: bytes) -> list[str] | bytes:
    try:
        statements = ast.parse(code).body
    except SyntaxError:
        return code
    for node in statements:
        if isinstance(node, ast.FunctionDef) and any(
            "triton.jit" in ast.unparse(d) for d in node.decorator_list
        ):
            node.body = []
    return list(map(ast.dump, statements))
