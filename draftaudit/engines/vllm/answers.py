"""Asks a booted vLLM about the objects of its model runner, and keeps the answers in the cache.

A boot takes seconds, so a source is booted only for questions that no earlier run has asked.
"""

import ast
import hashlib
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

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
Q_CACHE = ("speculator", "draft_logits", "__class__")
USUAL = (
    *((part, step) for part in PARTS for step in ("__class__", ARGUMENTS)),
    *(("speculator",), Q_CACHE, (MODULE, "post_update"), (MODULE, "InputBatch")),
)
"""The paths that every audit asks about. A boot answers them unasked, so that no other worker has to boot."""
Function = tuple[str, str]
"""A file, and the name of a function or of a `Class.method` in it."""

_BOOTING_CODE = Path(__file__).with_name("loop")
_OUTSIDE = "<outside any function>"
_CHOOSING = ("vllm/v1/worker/gpu/model_runner.py", "vllm/config/vllm.py")
_SHIPPED = "vllm-runner"


class Answer(NamedTuple):
    """Describes what the booted engine has at a path."""

    kind: Literal["value", "named", "device", "part", "method", "object", "opaque", "absent"]
    detail: Any = None
    """The value; a module and a name in it; one of `PARTS`; or an object's type or attributes' names."""


class _Notes(NamedTuple):
    files: dict[str, str]
    """The SHA-256 of each file that the boots loaded, by which the answers are known to be current."""
    called: set[Function]
    answers: dict[BootSettings, dict[ObjectPath, Answer]]


class _Imported(NamedTuple):
    """Holds a process that has imported a source, with the file of its notes and the hashes of its code."""

    file: Path
    host: EngineHost
    files: dict[str, str]


class RunnerAnswers:
    """Answers questions on one source's runner, from the cache or else by booting it.

    A patched source shares the answers of the unpatched one, unless the patches edit code that a boot runs.
    """

    _imported: ClassVar[_Imported | None] = None
    """The latest. Verifiers that differ only in their options share it, as an import takes seconds."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._patched = {path: source.as_patched(path) for path in source.patched}
        self._edited = {
            (path, name)
            for path, code in self._patched.items()
            for name in _edited_functions(source.original(path), code)
        }
        self._open(with_patches=any(name == _OUTSIDE for _, name in self._edited))
        if shipped := source.origin.attachments.get(_SHIPPED):
            self._notes, self._edited = pickle.loads(shipped), set()
        source.attachments[_SHIPPED] = lambda: pickle.dumps(self._notes)

    def ask(self, path: ObjectPath, *boots: BootSettings) -> list[Answer]:
        """Return what the engine has at the path when it is booted in each way, or raise `WontBoot`."""
        if self._unanswered(path, boots):
            if isinstance(self._source.origin.tree, Bundle):
                raise WontBoot(f"{self._source.label} can't be booted on this machine. Run the case locally.")
            with filelock.FileLock(f"{self._file}.lock"):  # one worker boots, and the others wait for it
                self._notes = self._cached()
                for settings in self._unanswered(path, boots):
                    self._ask_engine(settings, path)
        if not self._applied and self._edited & self._notes.called:
            self._open(with_patches=True)
            return self.ask(path, *boots)
        return [self._notes.answers[settings][path] for settings in boots]

    def count_as_loaded(self) -> None:
        """Count the files that choose the parts' arguments as loaded, so that a resumed run sees an edit.

        A patch that no boot runs stays unloaded, and so is refused.
        """
        for path in filter(self._source.has, _CHOOSING):
            if path in self._applied or path not in self._patched:
                self._source.files[path] = self._source.digest(path)

    def _unanswered(self, path: ObjectPath, boots: Sequence[BootSettings]) -> list[BootSettings]:
        return [settings for settings in boots if path not in self._notes.answers.get(settings, ())]

    def _open(self, with_patches: bool) -> None:
        origin = self._source.origin
        self._applied = self._patched if with_patches else {}
        where = origin.release if origin.is_published else origin.root or origin.name
        ours = sorted(file.read_bytes() for file in _BOOTING_CODE.glob("*.py"))
        key = hashlib.sha256(repr((where, self._applied, ours)).encode()).hexdigest()[:32]
        self._file = storage.cache_folder("runners") / key
        self._notes = self._cached()

    def _cached(self) -> _Notes:
        if content := storage.read_checked(self._file):
            notes: _Notes = pickle.loads(content)
            if self._is_current(notes.files):
                return notes
        return _Notes({}, set(), {})

    def _is_current(self, digests: dict[str, str]) -> bool:
        tree = self._source.origin.tree
        return all(
            tree.has(path) and hashlib.sha256(tree.read(path)).hexdigest() == digest
            for path, digest in digests.items()
        )

    def _ask_engine(self, settings: BootSettings, path: ObjectPath) -> None:
        code = unpacking.code_of(self._source)._replace(patched=self._applied)
        imported = RunnerAnswers._imported
        if not imported or imported.file != self._file or not self._is_current(imported.files):
            host = EngineHost(f"{__package__}.loop.inspection", code, ENVIRONMENT, "VLLM_")
            imported = _Imported(self._file, host, {})
        RunnerAnswers._imported = None  # a failure isn't shared, since the source may yet be mended
        answers, files, called = imported.host.ask(settings, Question(path))
        RunnerAnswers._imported = imported
        self._notes.answers.setdefault(settings, {}).update(answers)
        root = f"{code.root}/"
        self._notes.called.update((file.removeprefix(root), name) for file, name in called if root in file)
        if not self._source.origin.is_published:
            self._notes.files.update(files)
            imported.files.update(files)
        storage.write_checked(self._file, pickle.dumps(self._notes))


def _edited_functions(before: bytes, after: bytes) -> set[str]:
    """Return the names of the functions whose bodies differ, and `_OUTSIDE` if anything else does."""
    try:
        return {name for name, _ in _bodies(before) ^ _bodies(after)}
    except SyntaxError:
        return {_OUTSIDE}


def _bodies(code: bytes) -> set[tuple[str, str]]:
    """Return each function's and method's name with its body, and `_OUTSIDE` with the rest of the module."""
    module, bodies = ast.parse(code), set()
    scopes = [(f"{node.name}.", node.body) for node in module.body if isinstance(node, ast.ClassDef)]
    for prefix, statements in (("", module.body), *scopes):
        for node in statements:
            if isinstance(node, ast.FunctionDef):
                bodies.add((prefix + node.name, ast.dump(node)))
                node.body = []
    return {*bodies, (_OUTSIDE, ast.dump(module))}
