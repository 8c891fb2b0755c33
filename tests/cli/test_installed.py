"""draftaudit from a wheel and from a git URL, in a new environment that borrows this one's dependencies."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow]

ROOT = Path(__file__).parents[2]
DATA = ("audits", "toys", "kernels")
PIP = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def run(*words, cwd):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("GIT", "PYTHON"))
    }
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the working tree, after a run."""
    copy = tmp_path_factory.mktemp("checkout")
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "latest"), dirs_exist_ok=True
    )
    (copy / "reports/latest").mkdir(parents=True)
    (copy / "reports/latest/report.json").touch()
    return copy


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", *PIP, checkout, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(checkout):
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    tree = run("git", "write-tree", cwd=checkout).strip()
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    commit = run("git", *author, "commit-tree", "-m", "All", tree, cwd=checkout).strip()
    run("git", "update-ref", "HEAD", commit, cwd=checkout)
    return f"git+{checkout.as_uri()}"


def test_the_wheel_is_one_package_with_the_data_inside(wheel, checkout):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"draftaudit"}
    files = [path for folder in DATA for path in (checkout / folder).rglob("*") if path.is_file()]
    wanted = {str(path.relative_to(checkout)) for path in files}
    data = {name.removeprefix("draftaudit/data/") for name in names if name.startswith("draftaudit/data/")}
    assert data == wanted | {"cases.yaml", "reports/ledger.yaml"}
    assert not any(name.endswith("__init__.py") for name in data)


@pytest.mark.parametrize(
    ("origin", "suite", "case"),
    [("wheel", "builtin:cases", "coin-standard"), ("git_url", "builtin:battery", "standard-fixed")],
)
def test_the_built_in_suites_run_outside_the_checkout(origin, suite, case, checkout, request, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    packages, scripts = next(tmp_path.glob("env/lib/*/site-packages")), tmp_path / "env/bin"
    # Python doesn't read the .pth files of a folder that is added like this, so the checkout stays out.
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    source = request.getfixturevalue(origin)
    run(scripts / "python", "-m", "pip", "install", *PIP, "--ignore-installed", source, cwd=tmp_path)

    def draftaudit(*words):
        return run(scripts / "draftaudit", *words, cwd=tmp_path)

    audits = checkout / "audits"
    draftaudit("validate", *(f"builtin:{path.relative_to(audits)}" for path in audits.rglob("*.yaml")))
    draftaudit(suite, "--case", case, "--trials", "1e5", "--workers", "1", "--backend", "native")
    (result,) = json.loads((tmp_path / "reports/latest/report.json").read_text())["cases"]
    assert result["verdict"] == "pass" and Path(result["suite_file"]).is_relative_to(packages.resolve())

    draftaudit("init", "--workflow")
    collected = run(
        scripts / "python", "-m", "pytest", "--collect-only", "-q", "draftaudit.yaml", cwd=tmp_path
    )
    assert "draftaudit.yaml::lying-drafter" in collected
