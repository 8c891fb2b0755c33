"""Tells from an engine's source which of its settings the code that samples or speculates reads."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

_SHORT = 20  # lines. A longer function reads a setting for some other end than to answer for it
_SAMPLES = re.compile(r"sampl|logits|logprob|draft|reject|verify|grammar", re.IGNORECASE)


class EngineText:
    """Reads an engine's files, and picks out their sampling code.

    All that matches `samplers` is sampling code. In what matches `runners`, it is only the functions that
    are named for sampling, and the statements that give those functions their attributes.
    """

    def __init__(self, package: Path, samplers: str, runners: str) -> None:
        self._package, self._samplers, self._runners = package, samplers, runners

    def has_word(self, word: str) -> bool:
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        return any(word in text and pattern.search(text) for text in self._files.values())

    def sampling_reads(self, setting: str) -> bool:
        """Return whether sampling code reads a setting, itself or through a constant or a short function."""
        return setting in self._read or any(name in self._read for name in self._helpers(setting))

    @cached_property
    def _files(self) -> dict[str, str]:
        return {
            file.relative_to(self._package).as_posix(): file.read_text(errors="replace")
            for file in self._package.rglob("*.py")
        }

    @cached_property
    def _read(self) -> set[str]:
        """The attributes, quoted names, called functions and constants of the sampling code."""
        texts = []
        for path, text in self._files.items():
            if re.search(self._samplers, path):
                texts.append(text)
            elif re.search(self._runners, path):
                texts += _sampling_parts(text)
        pattern = r"""\.(\w+)|["'](\w+)["']|\b(\w+)\(|\b([A-Z][A-Z0-9_]+)\b"""
        return {"".join(groups) for text in texts for groups in re.findall(pattern, text)}

    def _helpers(self, setting: str) -> Iterator[str]:
        """Yield the public constants and short functions, at the top of any file, that read the setting."""
        reads = re.compile(rf"""[."']{re.escape(setting)}\b""")
        for text in self._files.values():
            if setting in text and reads.search(text):
                for found in re.finditer(
                    r"^(?:def ([a-z]\w+)|([A-Z]\w+)[: ].*=).*\n(?:[ )\]].*\n|\n)*", text, re.M
                ):
                    if found[0].count("\n") <= _SHORT and reads.search(found[0]):
                        yield found[1] or found[2]


def _sampling_parts(text: str) -> list[str]:
    """Return the functions of a runner that sample, and the assignments that lead to their attributes."""
    with suppress(SyntaxError):
        lines, tree = text.split("\n"), ast.parse(text)

        def source(node: ast.stmt) -> str:
            return "\n".join(lines[node.lineno - 1 : node.end_lineno])

        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        parts = [source(node) for node in functions if _SAMPLES.search(node.name)]
        attributes = set(re.findall(r"self\.\w+", "\n".join(parts)))
        for function in functions:
            if not _SAMPLES.search(function.name):
                written = [(ast.unparse(node.targets[0]), source(node)) for node in _assignments(function)]
                kept = [one for target, one in written if target in attributes or _SAMPLES.search(target)]
                names = set(re.findall(r"(?<![.\w])\w+", "\n".join(kept)))
                parts += kept + [one for target, one in written if target in names]
        return parts
    return [text]


def _assignments(function: ast.FunctionDef) -> Iterator[ast.Assign]:
    return (node for node in ast.walk(function) if isinstance(node, ast.Assign))
