import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from draftaudit.backends import triton_api
from draftaudit.backends.native import cache
from draftaudit.backends.native_backend import NativeBackend
from draftaudit.errors import BackendError, ContractBreach

KERNEL = """
@triton.jit
def kernel(out, at):
    tl.store(out + at, 7)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "native"


@pytest.fixture
def stored_by(launched):
    """What a kernel stores, on a new backend, as in a new run."""
    return lambda kernel, at=0: launched(NativeBackend(), kernel, torch.zeros(1), at)[0].item()


def test_a_warm_start_neither_lowers_nor_compiles_and_follows_a_moved_file(
    module_of, launched, stored_by, monkeypatch
):
    assert stored_by(module_of(KERNEL).kernel) == 7
    backend, moved = NativeBackend(), module_of(KERNEL)
    monkeypatch.delattr(triton_api.Launch, "lower")
    monkeypatch.delattr(subprocess, "run")
    with pytest.raises(ContractBreach) as caught:
        launched(backend, moved.kernel, torch.zeros(1), 16)
    assert (caught.value.file, caught.value.line) == (moved.__file__, 4)


def test_a_kernel_that_only_moved_down_is_not_compiled_again(module_of, stored_by, folder):
    for line, text in ((4, KERNEL), (6, "# A comment\n" + KERNEL)):
        with pytest.raises(ContractBreach) as caught:
            stored_by(module_of(text).kernel, 2)
        assert caught.value.line == line
    assert len(list(folder.glob("*.so"))) == 1


@pytest.mark.parametrize(
    ("definitions", "expression"),
    [
        ("N = tl.constexpr({})", "N"),
        ("@triton.jit\ndef f():\n    return {}", "f()"),
        ("N = {}\n@triton.jit\ndef f(n=N):\n    return n", "f()"),
        ("import types\nother = types.ModuleType('other')\nother.N = tl.constexpr({})", "other.N"),
        (
            "def made(n):\n    @triton.jit\n    def f():\n        return n\n    return f\n"
            "f = made(tl.constexpr({}))",
            "f()",
        ),
        ("import types\nC = tl.constexpr(types.SimpleNamespace(n={}))", "C.n"),
    ],
    ids=["constant", "helper", "default", "module", "closure", "object"],
)
def test_an_edit_to_anything_that_a_kernel_uses_is_seen(module_of, stored_by, definitions, expression):
    for value in (2, 3):
        text = definitions.format(value) + KERNEL.replace("7", expression)
        assert stored_by(module_of(text).kernel) == value


@pytest.mark.parametrize("suffix", [".so", ".json"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda good: good[:-40], lambda good: good[:99] + bytes([good[99] ^ 1]) + good[100:]],
)
def test_a_damaged_entry_is_rebuilt(module_of, stored_by, folder, suffix, damage):
    kernel = module_of(KERNEL).kernel
    stored_by(kernel)
    (entry,) = folder.glob(f"*{suffix}")
    good = entry.read_bytes()
    entry.unlink()  # This process has the library mapped.
    entry.write_bytes(damage(good))
    assert stored_by(kernel) == 7
    assert entry.read_bytes() == good


def test_writers_that_race_never_show_half_an_entry(folder):
    content = bytes(2**20)

    def rebuild(_):
        entry = cache.fetch("key", ".so", lambda: content)
        seen = entry.path.read_bytes()
        return entry.content == content and seen.startswith(content)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(rebuild, range(16)))
    assert len(list(folder.iterdir())) == 1


def test_a_cache_that_cant_be_written_says_how_to_move_it(module_of, stored_by, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path / "file"))
    with pytest.raises(BackendError, match="DRAFTAUDIT_CACHE"):
        stored_by(module_of(KERNEL).kernel)


def test_the_default_precision_of_a_product_is_part_of_the_key(module_of, launched, monkeypatch):
    kernel = module_of("""
        @triton.jit
        def kernel(xs):
            at = xs + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
            tl.store(at, tl.dot(tl.load(at), tl.load(at)))
    """).kernel
    monkeypatch.setenv("TRITON_F32_DEFAULT", "ieee")
    assert (launched(NativeBackend(), kernel, torch.ones(256))[0] == 16).all()
    monkeypatch.delenv("TRITON_F32_DEFAULT")
    with pytest.raises(BackendError) as refused:
        launched(NativeBackend(), kernel, torch.ones(256))
    assert refused.value.code == "backend.untranslatable"
