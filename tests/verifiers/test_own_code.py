"""A user's own file runs as Python would run it, and apart from every other."""

import json
import random
import shutil
import subprocess
import sys
import traceback

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import SourceError
from draftaudit.verifiers.loading import load

VERIFY = "def verify(target_probs, draft_tokens):\n"
PLAIN_PYTHON = """
import importlib, json, sys
sys.path.insert(0, sys.argv[1])
print(json.dumps(importlib.import_module(sys.argv[2]).verify(0, 0)))
"""


@pytest.fixture(autouse=True)
def in_the_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def loaded(path, shipped=None, **keys):
    return load(VerifierSpec(adapter="function", path=path, **keys), shipped)


def call(engine):
    with engine.source.running():
        return engine.source.module(engine.source.entry).verify(0, 0)


def an_import(chance, importer, module, name):
    """A statement, in one of Python's many ways, and the expression that then stands for the module."""
    package, _, last = module.rpartition(".")
    own, other = importer.split(".")[:-1], package.split(".")
    common = max(n for n in range(len(own) + 1) if own[:n] == other[:n])
    relative = "." * (len(own) - common + 1) + ".".join(other[common:])
    return chance.choice(
        [
            (f"import {module}", module),
            (f"import {module} as {name}", name),
            (f"from {package} import {last} as {name}", name),
            (f"from {relative} import {last} as {name}", name),
            (f"import importlib; {name} = importlib.import_module({module!r})", name),
        ]
    )


def a_project(chance):
    """Each module imports later ones, alters them, and reports all that it sees."""
    base = chance.choice(["", "src/"])
    packages = ["pkg", "pkg.sub", "pkg.sub.deep", "pkg.other"]
    places = [f"{package}.{name}" for package in packages for name in ("utils", "random", "core")]
    modules, files = chance.sample(places, 6), {}
    for package in packages:
        if chance.random() < 0.7:
            files[f"{package.replace('.', '/')}/__init__.py"] = (
                "import pkg\npkg.RAN = [*getattr(pkg, 'RAN', []), __name__]"
            )
    for index, module in enumerate(modules):
        top, body, seen = (
            ["import os, pkg", f"VALUE = {index}"],
            [],
            ["__name__", "VALUE", "os.path.exists(__file__)"],
        )
        for number, other in enumerate(modules[index + 1 :]):
            if number and chance.random() < 0.5:
                continue
            statement, expression = an_import(chance, module, other, f"m{number}")
            lines = chance.choice([top, top, body])
            if lines is top and chance.random() < 0.5:
                top.append(f"from {other} import VALUE as early{number}")
                seen.append(f"early{number}")
            lines += [statement, *[f"{expression}.VALUE += 10"] * chance.randrange(2)]
            seen.append(f"{expression}.verify(0, 0)")
        body = ["import pkg", *body, f"return [{', '.join(seen)}, getattr(pkg, 'RAN', None)]"]
        files[f"{module.replace('.', '/')}.py"] = "\n".join([*top, VERIFY, *(f"    {line}" for line in body)])
    return base, modules, {base + path: text for path, text in files.items()}


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_a_package_behaves_as_under_plain_python_here_and_where_it_is_shipped(tmp_path, seed):
    base, modules, files = a_project(random.Random(seed))
    write(tmp_path, files)
    command = [sys.executable, "-ISB", "-c", PLAIN_PYTHON, base or ".", modules[0]]
    truth = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    path = tmp_path / f"{base}{modules[0].replace('.', '/')}.py"
    engine, twin = loaded(path), loaded(path)
    shipped = twin.source.bundle()
    assert call(engine) == call(twin) == truth
    hashed = {(path.parent / file).resolve() for file in engine.source.files}
    assert hashed >= {tmp_path / f"{base}{module.replace('.', '/')}.py" for module in modules}
    shutil.rmtree(tmp_path / (base or "pkg"))
    assert call(loaded(path, shipped)) == truth
    assert "pkg" not in sys.modules and not [one for one in sys.path if str(tmp_path) in one]


def test_patched_copies_and_edits_stay_apart(tmp_path):
    write(
        tmp_path,
        {"a/k.py": f"{VERIFY}    import impl\n    return impl.get()", "impl.py": "def get():\n    return 1"},
    )
    path, patch = tmp_path / "a/k.py", {"file": "../impl.py", "find": "1", "replace": "1 / 0"}
    plain, patched = loaded(path), loaded(path, patches=[patch])
    with pytest.raises(ZeroDivisionError) as raised:
        call(patched)
    frame = traceback.extract_tb(raised.tb)[-1]
    assert (patched.source.relative(frame.filename), frame.line) == ("../impl.py", "return 1 / 0")
    assert call(plain) == 1
    write(tmp_path, {"impl.py": "def get():\n    return 2"})
    assert (call(loaded(path)), call(plain)) == (2, 1)
    with pytest.raises(SourceError, match="differs from its pin"):
        loaded(path, sha256={"../impl.py": plain.source.files["../impl.py"]})


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("sys.path.insert(0, str(HERE / 'lib')); from impl import VALUE", "lib/impl.py"),
        ("import runpy; VALUE = runpy.run_path(HERE / 'lib/impl.py')['VALUE']", "lib/impl.py"),
        ("exec((HERE / 'lib/impl.py').read_text())", "lib/impl.py"),
        ("import json; VALUE = json.loads((HERE / 'value.json').read_text())", "value.json"),
        ("from yaml import VALUE", "yaml.py"),  # this process has another module of that name
    ],
)
def test_whatever_way_code_comes_in_its_hash_is_recorded(tmp_path, code, file):
    start = "import pathlib, sys\nHERE = pathlib.Path(__file__).parent"
    files = {"lib/impl.py": "VALUE = 7", "yaml.py": "VALUE = 7", "value.json": "7"}
    write(tmp_path, files | {"k.py": f"{start}\n{code}\n{VERIFY}    return VALUE"})
    engine = loaded(tmp_path / "k.py")
    assert (call(engine), set(engine.source.files)) == (7, {"k.py", file})
    assert hasattr(sys.modules["yaml"], "safe_load")


def test_a_folder_may_have_the_name_of_a_library_that_its_file_imports(tmp_path):
    write(tmp_path, {"kernels/triton/k.py": f"import triton\n{VERIFY}    return triton.cdiv(7, 2)"})
    assert call(loaded(tmp_path / "kernels/triton/k.py")) == 4


def test_an_editable_install_is_the_users_code(tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "a/k.py": f"from edited import VALUE\n{VERIFY}    return VALUE",
            "b/edited/__init__.py": "VALUE = 7",
        },
    )
    monkeypatch.syspath_prepend(tmp_path / "b")
    assert "../b/edited/__init__.py" in loaded(tmp_path / "a/k.py").source.files


@pytest.mark.parametrize("edited", ["outer/__init__.py", "outer/table.bin", "inner.py", "computed.py"])
def test_the_identity_follows_the_installed_packages_that_are_imported(tmp_path, monkeypatch, edited):
    site = tmp_path / "site-packages"
    write(
        site, {"outer/__init__.py": "import inner", "outer/table.bin": "", "inner.py": "", "computed.py": ""}
    )
    write(tmp_path, {"a/k.py": f"other = __import__('comp' + 'uted')\n{VERIFY}    import outer"})
    monkeypatch.syspath_prepend(site)
    monkeypatch.delitem(sys.modules, "computed", raising=False)
    before = loaded(tmp_path / "a/k.py").identity
    write(site, {"unrelated.py": ""})
    assert loaded(tmp_path / "a/k.py").identity == before
    write(site, {edited: "# another build"})
    assert loaded(tmp_path / "a/k.py").identity != before


def test_the_identity_follows_what_an_installed_package_requires(tmp_path, monkeypatch):
    def install(name, requires, digest):
        about = f"Name: {name}\nVersion: 1\nRequires-Dist: {requires}\n"
        files = {"METADATA": about, "RECORD": f"{name}.py,sha256={digest},0", "top_level.txt": name}
        write(
            site, {f"{name}.py": "", **{f"{name}-1.dist-info/{file}": text for file, text in files.items()}}
        )

    site = tmp_path / "site-packages"
    install("wrapper", "kernels", "a")
    install("kernels", "absent", "a")
    write(tmp_path, {"a/k.py": f"{VERIFY}    import wrapper"})
    monkeypatch.syspath_prepend(site)
    before = loaded(tmp_path / "a/k.py").identity
    install("kernels", "absent", "b")
    assert loaded(tmp_path / "a/k.py").identity != before


def test_a_helper_that_fails_to_import_is_named_with_its_line(tmp_path):
    write(tmp_path, {"k.py": "import impl", "impl.py": "\n1 / 0"})
    with pytest.raises(SourceError, match=r"Can't import impl\.py:2: ZeroDivisionError"):
        loaded(tmp_path / "k.py")
