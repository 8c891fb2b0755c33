"""Gathers C++ and CUDA C++ from a source, so that it is pinned, patched and shipped as Python is."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from draftaudit.sources.source import Source

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.M)
_FFI_HEADERS = ("container/tensor.h", "dtype.h", "error.h", "extra/c_env_api.h", "function.h")
FFI_PRELUDE = "".join(f"#include <tvm/ffi/{header}>\n" for header in _FFI_HEADERS)
"""The lines that TVM FFI's loaders put before the code that they are given."""


def read_files(source: Source, paths: Iterable[str]) -> dict[str, bytes]:
    return {path: source.read(path).encode() for path in paths}


def with_includes(source: Source, files: Mapping[str, bytes], folders: Sequence[str]) -> dict[str, bytes]:
    """Add to these files every file of the source that they may include, whatever an `#if` decides."""
    found, pending = dict(files), list(files)
    while pending:
        path = pending.pop()
        for name in _INCLUDE.findall(found[path]):
            for folder in (posixpath.dirname(path), *folders):
                header = posixpath.normpath(posixpath.join(folder, name.decode()))
                if header not in found and source.has(header):
                    found |= read_files(source, [header])
                    pending.append(header)
    return found


def exports(functions: Iterable[tuple[str, str]]) -> str:
    """Write the C++ that exports functions to Python, from pairs of a name and a function."""
    return "".join(f"TVM_FFI_DLL_EXPORT_TYPED_FUNC({name}, ({function}));\n" for name, function in functions)
