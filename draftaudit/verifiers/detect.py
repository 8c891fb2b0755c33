"""Finds the verifiers that a user means by `vllm==0.32.0`, `../fork`, `git+URL@REV` or `kernel.py:verify`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from draftaudit.cases.load import BATTERY
from draftaudit.cases.parsing.mistakes import unknown
from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import InputError, SourceError
from draftaudit.omissions import Omission, sentence
from draftaudit.sources.repository import Revision, is_git_url
from draftaudit.sources.source import Source
from draftaudit.verifiers import loading
from draftaudit.verifiers.advice import looked_for, unrecognised
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.loading import adapter_class, adapter_names


def detect(
    text: str, adapter: str | None = None, plugin: str | None = None, commits: dict[str, str] | None = None
) -> tuple[VerifierSpec, ...]:
    """Return a verifier for every adapter that can run the battery on the source, the main one first.

    `commits` remembers the branches that are looked up, as in `loading.at_commits`.
    """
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
    resolved = loading.at_commits(spec, {} if commits is None else commits)
    if names := fitting_adapters(resolved):
        return tuple(spec.model_copy(update={"adapter": name}) for name in names)
    if broken := broken_adapters():  # it may be the very one for this source
        raise SourceError(
            f"No working adapter recognises {text}. {broken[0].what}", code="source.broken-plugin"
        )
    adapters = {name: one for name, one in _candidates(spec) if _takes_the_battery(one)}
    if plugin:
        sought = " ".join(looked_for(name, one) for name, one in adapters.items())
        message = f"No adapter lays a plug-in over {text}. {sought} Give an engine with that file."
    else:
        message = unrecognised(text, Source(loading.locate(resolved, BaseAdapter)), adapters)
    raise InputError(message, code="input.unrecognised-source")


def fitting_adapters(spec: VerifierSpec) -> list[str]:
    """Return the adapters that recognise the verifier's source and take the battery, the main one first."""
    return _recognising(spec, battery=True)


def extra_adapters(spec: VerifierSpec) -> list[str]:
    """Return the adapters that recognise the verifier's source, and whose driver has cases of its own."""
    return _recognising(spec, battery=False)


def broken_adapters() -> list[Omission]:
    """Return an omission for each installed adapter that can't be imported, and so can't be asked."""
    omissions = []
    for name in adapter_names():
        try:
            adapter_class(name)
        except InputError as error:
            remedy = (
                "Mend or uninstall the broken adapter's package, or choose another adapter with --adapter."
            )
            omissions.append(
                Omission(kind="verifier", cause="failed", what=sentence(str(error)), remedy=remedy)
            )
    return omissions


def _recognising(spec: VerifierSpec, battery: bool) -> list[str]:
    fitting = [
        (candidate.rank, name)
        for name, candidate in _candidates(spec)
        if _takes_the_battery(candidate) == battery
        and candidate.recognises(Source(loading.locate(spec, candidate)))
    ]
    return [name for _, name in sorted(fitting)]


def _takes_the_battery(adapter: type[BaseAdapter]) -> bool:
    return adapter.driver.standard_cases == BATTERY


def _candidates(spec: VerifierSpec) -> Iterator[tuple[str, type[BaseAdapter]]]:
    for name in adapter_names():
        with suppress(InputError):  # `broken_adapters` reports it
            candidate = adapter_class(name)
            if candidate.takes == "tree" and candidate.takes_plugin == bool(spec.plugin):
                yield name, candidate


def _parse(text: str) -> VerifierSpec:
    """Read the user's name for a source. The adapter is left empty unless the text settles it."""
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
    """Refuse a function's name that the file never mentions. This catches a typo without running it."""
    try:
        code = path.read_text(errors="replace")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    defined = re.findall(r"^def (\w+)", code, re.MULTILINE)
    if defined and "import *" not in code and function.partition(".")[0] not in re.findall(r"\w+", code):
        raise InputError(f"{path.name}: {unknown('function', function, defined)}")
