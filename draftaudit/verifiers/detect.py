"""Finds the verifiers that a user means by `vllm==0.32.0`, `../fork`, `git+URL@REV` or `kernel.py:verify`."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from draftaudit.cases.parsing.mistakes import unknown
from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import InputError
from draftaudit.sources.repository import Revision, check_out, is_git_url
from draftaudit.sources.source import Source
from draftaudit.verifiers import loading
from draftaudit.verifiers.advice import looked_for, unrecognised
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.loading import adapter_class, adapter_names


def detect(text: str, adapter: str | None = None, plugin: str | None = None) -> tuple[VerifierSpec, ...]:
    """One verifier for every adapter that fits the source, the engine's main one first."""
    spec = _parse(text)
    if plugin is not None:
        laid = _parse(plugin)
        spec = spec.model_copy(update={"plugin": laid.package or str(laid.path and laid.path.resolve())})
    if adapter and spec.adapter and adapter_class(adapter).takes != "file":
        raise InputError(f"The adapter {adapter} doesn't audit a single Python file. Leave out --adapter.")
    if adapter or spec.adapter:
        spec = spec.model_copy(update={"adapter": adapter or spec.adapter})
        loading.validate(spec)
        return (spec,)
    if not (names := fitting_adapters(spec)):
        adapters = dict(_candidates(spec, own_loop=False))
        if plugin:
            sought = " ".join(looked_for(name, one) for name, one in adapters.items())
            raise InputError(
                f"No adapter lays a plug-in over {text}. {sought} Give an engine with that file."
            )
        raise InputError(unrecognised(text, Source(loading.locate(spec, BaseAdapter)), adapters))
    return tuple(spec.model_copy(update={"adapter": name}) for name in names)


def runs_own_loop(adapter: str) -> bool:
    return adapter_class(adapter).own_loop


def fitting_adapters(spec: VerifierSpec, own_loop: bool = False) -> list[str]:
    """Those that recognise the verifier's package or path, the engine's main one first.

    They are those for its verifiers, or else those for its `own_loop`, which takes other cases.
    """
    if spec.package and is_git_url(spec.package):  # so that a branch is looked up once
        spec = spec.model_copy(update={"package": str(check_out(Revision.parse(spec.package)).revision)})
    fitting = [
        (candidate.rank, name)
        for name, candidate in _candidates(spec, own_loop)
        if candidate.recognises(Source(loading.locate(spec, candidate)))
    ]
    return [name for _, name in sorted(fitting)]


def _candidates(spec: VerifierSpec, own_loop: bool) -> Iterator[tuple[str, type[BaseAdapter]]]:
    for name in adapter_names():
        try:
            candidate = adapter_class(name)
        except InputError as error:
            warnings.warn(str(error), stacklevel=2)
            continue
        kind = (candidate.takes, candidate.own_loop, candidate.takes_plugin)
        if kind == ("tree", own_loop, bool(spec.plugin)):
            yield name, candidate


def _parse(text: str) -> VerifierSpec:
    """The adapter is left empty unless the text settles it."""
    if is_git_url(text):
        return VerifierSpec(adapter="", package=str(Revision.parse(text)))
    if re.match(r"\w+://|git@", text) and not Path(text).exists():
        raise InputError("Write a repository as pip does: git+https://HOST/PATH@REVISION, or git+ssh://...")
    file, _, function = text.rpartition(":")
    named = file.endswith(".py")
    path = Path(file if named else text).expanduser().absolute()
    if not text.strip() or not path.exists():
        if "==" in text:
            return VerifierSpec(adapter="", package=text)
        raise InputError(
            f"There is no file or folder {file if named else text!r}. "
            "Give NAME==VERSION, a checkout, a wheel, git+URL@REVISION or FILE.py:FUNCTION."
        )
    if path.is_file() and path.suffix == ".py":
        if named:
            _require_mention(path, function)
        return VerifierSpec(adapter="function", path=path, options={"function": function} if named else {})
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{text} is a suite, not a verifier. Run it with `draftaudit SUITE.yaml`.")
    return VerifierSpec(adapter="", path=path)


def _require_mention(path: Path, function: str) -> None:
    """Catch a misspelt name without running the file. Loading it has the last word."""
    try:
        code = path.read_text(errors="replace")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    defined = re.findall(r"^def (\w+)", code, re.MULTILINE)
    if defined and "import *" not in code and function.partition(".")[0] not in re.findall(r"\w+", code):
        raise InputError(f"{path.name}: {unknown('function', function, defined)}")
