"""Builds C++ and CUDA C++ into a library that holds the launchers and the kernels' PTX. It is cached."""

import functools
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Protocol

import filelock

from draftaudit.backends.native import cache
from draftaudit.backends.ptx.parser import TAP
from draftaudit.errors import BackendError, SourceError
from draftaudit.storage import cache_folder, write_atomically

_RUNTIME = Path(__file__).with_name("runtime.c")
_VARIABLES = ("CXX", "CPATH", "CPLUS_INCLUDE_PATH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
"""The environment variables that change what the compilers build."""
# Philox's words are marked where cuRAND hands them out. To a GPU the mark is a comment.
_MARKS = f"""
QUALIFIERS unsigned int marked(unsigned int word, const curandStatePhilox4_32_10_t &at, unsigned int ahead) {{
#ifdef __CUDA_ARCH__
    asm volatile("// {TAP} %0, %1, %2, %3, %4, %5, %6;" : "+r"(word) : "r"(4 * at.ctr.x + at.STATE + ahead),
                 "r"(at.ctr.y), "r"(at.ctr.z), "r"(at.ctr.w), "r"(at.key.x), "r"(at.key.y));
#endif
    return word;
}}
QUALIFIERS unsigned int unmarked_curand(curandStatePhilox4_32_10_t *state);
QUALIFIERS uint4 unmarked_curand4(curandStatePhilox4_32_10_t *state);
QUALIFIERS unsigned int curand(curandStatePhilox4_32_10_t *state) {{
    const curandStatePhilox4_32_10_t at = *state;
    return marked(unmarked_curand(state), at, 0);
}}
QUALIFIERS uint4 curand4(curandStatePhilox4_32_10_t *state) {{
    const curandStatePhilox4_32_10_t at = *state;
    const uint4 words = unmarked_curand4(state);
    return {{marked(words.x, at, 0), marked(words.y, at, 1), marked(words.z, at, 2), marked(words.w, at, 3)}};
}}
"""


class CudaToolkit(Protocol):
    identity: str

    def root(self) -> Path:
        """Return the folder with `bin/nvcc`, and fetch it if need be."""


class BuildRecipe(NamedTuple):
    """Lists the files and flags that one CUDA library is built from."""

    name: str
    files: Mapping[str, bytes]
    """The units and the source's own headers that they include, by their relative paths."""
    units: tuple[str, ...]
    """The files to compile. Those that end in .cu go to nvcc, and the rest to g++."""
    include: tuple[str, ...] = ()
    cuda_flags: tuple[str, ...] = ()
    """In a flag, `{arch}` stands for the GPU's capability, such as 90."""
    host_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()


def build(recipe: BuildRecipe, toolkit: CudaToolkit, capability: tuple[int, int]) -> Path:
    """Return the library. The cache's is used only if every file that went into it is as it was."""
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in sorted(recipe.files.items())}
    tools = (
        toolkit.identity,
        version("apache-tvm-ffi"),
        platform.machine(),
        platform.libc_ver(),
        _own_version(),
    )
    environment = [os.environ.get(name) for name in _VARIABLES]
    key = (recipe._replace(files={}), digests, capability, tools, environment)
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:40]
    # A build takes many seconds, so one worker does it while the others wait.
    with filelock.FileLock(cache_folder("native") / f"{name}.lock"):
        listing = cache.find(key, ".json")
        if listing and (found := cache.find((key, _digests(json.loads(listing.content))), ".so")):
            return found.path
        library, included = _build(recipe, toolkit, "{}{}".format(*capability))
        cache.store(key, ".json", json.dumps(included).encode())
        return cache.store((key, _digests(included)), ".so", library).path


def _digests(files: list[str]) -> dict[str, str]:
    return {
        file: hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files if Path(file).is_file()
    }


def _included(folder: Path, *known: Path) -> list[str]:
    """Return the files that the compilers say they read, outside `folder` and the `known` folders."""
    rules = "\n".join(path.read_text() for path in folder.glob("*.d"))
    words = {re.sub(r"\\(.)|\$(\$)", r"\1\2", word) for word in re.findall(r"(?:\\.|[^\s\\])+", rules)}
    paths = (folder / word for word in words if not word.endswith(":"))
    return sorted(str(path) for path in paths if not any(map(path.is_relative_to, (folder, *known))))


def _build(recipe: BuildRecipe, toolkit: CudaToolkit, arch: str) -> tuple[bytes, list[str]]:
    """Return the library, and the files from outside the recipe and the toolkit that it includes."""
    from tvm_ffi import libinfo

    compiler = shutil.which(os.environ.get("CXX") or "g++")
    if not compiler:
        raise BackendError(
            f"{recipe.name} is C++, and {os.environ.get('CXX') or 'g++'} isn't on the path. "
            "Install a compiler (`apt install g++`), or name one in $CXX.",
            code="backend.compiler",
        )
    with tempfile.TemporaryDirectory(prefix="draftaudit-") as temporary:
        folder = Path(temporary).resolve()
        above = max(path.count("../") for path in recipe.files)  # a user's paths may start so
        tree, run = folder.joinpath(*["source"] * (1 + above)), functools.partial(_run, recipe.name, folder)
        tree.mkdir(parents=True)
        for path, content in recipe.files.items():
            write_atomically((tree / path).resolve(), content)
        include = [
            f"-I{path}" for path in (*(tree / path for path in recipe.include), *libinfo.include_paths())
        ]
        if any(unit.endswith(".cu") for unit in recipe.units):
            _write_overlay(folder / "overlay", toolkit.root(), recipe)
            include = [f"-I{folder / 'overlay'}", *include, f"-I{toolkit.root() / 'include'}"]
        objects, ptx = [], []
        for number, unit in enumerate(recipe.units):
            objects.append(str(folder / f"{number}.o"))
            # The recipe's copies of headers, which may be patched, come before any folder that a flag names.
            common = ["-c", "-w", str(tree / unit), "-o", objects[-1], "-MD", "-MF", f"{number}.d", *include]
            if not unit.endswith(".cu"):
                run(compiler, "-fPIC", "-fvisibility=hidden", "-O1", *common, *recipe.host_flags)
                continue
            run(
                str(toolkit.root() / "bin" / "nvcc"),
                *("-ccbin", compiler, "-Xcompiler=-fPIC,-fvisibility=hidden", "-lineinfo", "--keep"),
                f"-gencode=arch=compute_{arch},code=compute_{arch}",
                *common,
                *(flag.replace("{arch}", arch) for flag in recipe.cuda_flags),
            )
            ptx.append((folder / f"{Path(unit).stem}.ptx").read_text())
            ptx[-1] = re.sub(
                f'(?<="){re.escape(str(folder))}/source/[^"]*',
                lambda file: os.path.relpath(file[0], tree),
                ptx[-1],
            )
        if ptx:
            objects.append(_runtime(run, compiler, folder, toolkit, objects, ptx))
        ffi = Path(libinfo.find_libtvm_ffi())
        run(
            compiler,
            "-shared",
            "-Wl,-Bsymbolic",
            "-o",
            "library.so",
            *objects,
            f"-L{ffi.parent}",
            "-ltvm_ffi",
            "-pthread",
            *recipe.link_flags,
        )
        pinned = [toolkit.root()] if ptx else []
        return (folder / "library.so").read_bytes(), _included(folder, *pinned)


def _runtime(
    run: functools.partial[str],
    compiler: str,
    folder: Path,
    toolkit: CudaToolkit,
    objects: list[str],
    ptx: list[str],
) -> str:
    """Compile the stand-in for CUDA's runtime, with the PTX inside it, and return the object file."""
    text = _RUNTIME.read_text()
    named = set(re.findall(r" U (_*cu[A-Zd]\w+)", run("nm", "-u", *objects)))
    text += "".join(f"REFUSE({name})\n" for name in sorted(named) if f"{name}(" not in text)
    (folder / "kernels").write_text("\f".join(ptx) + "\0")
    text += r'asm(".section .rodata\n.globl draftaudit_ptx\ndraftaudit_ptx: .incbin \"kernels\"\n.text");'
    (folder / "runtime.c").write_text(text)
    run(
        compiler,
        "-x",
        "c",
        "-c",
        "-w",
        "-fPIC",
        f"-I{toolkit.root() / 'include'}",
        "runtime.c",
        "-o",
        "runtime.o",
    )
    return "runtime.o"


def _write_overlay(folder: Path, root: Path, recipe: BuildRecipe) -> None:
    """Write the headers that are found before the toolkit's own."""
    curand = (root / "include" / "curand_kernel.h").read_text()
    before, *after = re.split(r"^(QUALIFIERS [\w ]+ )(curand4?\(curandStatePhilox)", curand, flags=re.M)
    renamed = "".join(f"unmarked_{part}" if place % 3 == 1 else part for place, part in enumerate(after))
    write_atomically(folder / "curand_kernel.h", before + _MARKS + renamed)
    # CUB's algorithms for a whole device take half of a build's time, even where none is used.
    if not any(re.search(rb"\bDevice\w+::|thrust::", content) for content in recipe.files.values()):
        umbrella = (root / "include" / "cccl" / "cub" / "cub.cuh").read_text()
        write_atomically(folder / "cub" / "cub.cuh", re.sub(r"#include <cub/device/.*", "", umbrella))


def _run(name: str, folder: Path, *command: str) -> str:
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    except OSError as error:
        raise BackendError(
            f"Can't run {command[0]} to build {name}: {error.strerror}.", code="backend.compiler"
        ) from None
    except subprocess.CalledProcessError as error:
        details = (error.stderr + error.stdout).replace(f"{folder}/source/", "")[:1500].strip()
        raise SourceError(
            f"{Path(command[0]).name} couldn't compile {name}:\n{details}", code="source.extension"
        ) from None


@functools.cache
def _own_version() -> str:
    return hashlib.sha256(Path(__file__).read_bytes() + _RUNTIME.read_bytes()).hexdigest()
