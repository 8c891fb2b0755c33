"""Write a starter suite with its baseline, and if asked a GitHub Actions workflow. No file is overwritten."""

import argparse
import json
import os
import re
import shlex
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml

from draftaudit.cases.parts import VerifierSpec
from draftaudit.cli import program
from draftaudit.errors import InputError
from draftaudit.report.files import to_json
from draftaudit.report.model import Report
from draftaudit.report.text import for_log
from draftaudit.storage import write_atomically
from draftaudit.verifiers.detect import detect, extra_adapters
from draftaudit.verifiers.loading import adapter_class

WORKFLOW = Path(".github/workflows/draftaudit.yml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", metavar="SUITE.yaml", type=Path, nargs="?", default="draftaudit.yaml", help="(%(default)s)")
    add(
        "--verifier",
        help="NAME==VERSION, a checkout, a wheel, git+URL@REV or FILE.py:FUNCTION (the reference verifier)",
    )
    add("--probes", action="store_true", help="keep the battery's probes, as `check --probes` does")
    add("--workflow", action="store_true", help=f"also write {WORKFLOW}; run this in the repository's root")


def run(arguments: argparse.Namespace) -> int:
    suite: Path = arguments.suite
    if suite.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"{suite} is the suite to write, so end it in .yaml. A kernel goes after --verifier."
        )
    spec = detect(arguments.verifier)[0] if arguments.verifier else VerifierSpec(adapter="reference")
    settings = {"optional": True} if arguments.probes else {"optional": True, "probes": False}
    files = {suite: _filled("suite.yaml", verifier=_written(spec, suite.parent), settings=settings)}
    baseline = suite.with_name(f"{suite.stem}-baseline.json")
    files[baseline] = to_json(Report(ok=False, alpha=0, seed=0, suite=str(suite), cases=()))
    if arguments.workflow:
        files[WORKFLOW] = _workflow(spec, suite, baseline)
    for path in filter(os.path.lexists, files):
        raise InputError(f"{path} is there already. Move it away, or give another name.")
    for path, content in files.items():
        try:
            write_atomically(path, content)
        except OSError as error:
            raise InputError(f"Can't write {path}: {error.strerror}. Choose another folder.") from None
        print(for_log(f"Wrote {path}"))
    if arguments.verifier and adapter_class(spec.adapter).takes == "tree" and extra_adapters(spec):
        print("Like `check`, it runs the engine's own loop too, unless the release is too old for that.")
    if not arguments.probes:
        print("Its battery has no probes. To gate on them too, take `probes: false` out.")
    if arguments.workflow and not _requirement():
        print("In the workflow, set DRAFTAUDIT to where pip can get draftaudit: a git URL, or a wheel.")
    print(for_log(f"Run it with: {shlex.join((*program(), str(suite), f'--baseline={baseline}'))}"))
    print(
        "The baseline is empty, so every failure counts. To accept those of a run, such as a release's own:"
    )
    print(for_log(f"  {shlex.join(('cp', 'reports/latest/report.json', str(baseline)))}"))
    return 0


def _written(spec: VerifierSpec, folder: Path) -> dict[str, Any]:
    written = spec.model_dump(exclude_defaults=True)
    return (
        written | {"path": os.path.relpath(spec.path.resolve(), folder.resolve())} if spec.path else written
    )


def _workflow(spec: VerifierSpec, suite: Path, baseline: Path) -> str:
    """Return the workflow. It starts for every change, since a kernel may depend on any file."""
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    if root != here:
        raise InputError(f"GitHub reads workflows only at the root of the repository. Run this in {root}.")
    for path in map(os.path.relpath, filter(None, (spec.path, suite))):
        if Path(path).parts[:1] == ("..",):
            raise InputError(f"A workflow can't see {path}. Run this in the root of the repository.")
    values = {
        "suite": os.path.relpath(suite),
        "baseline": os.path.relpath(baseline),
        "requirement": _requirement(),
    }
    # GitHub would evaluate whatever follows ${{, but an expression can give those very characters.
    return _filled(
        "workflow.yml", **{key: text.replace("${{", "${{ '${{' }}") for key, text in values.items()}
    )


def _requirement() -> str:
    """Return the installed commit as a requirement, if it came from a repository that CI can reach."""
    for installed in distributions(name="draftaudit"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin and not origin["url"].startswith("file:"):
            return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return ""


def _filled(template: str, **values: object) -> str:
    """Return a template of this package, with each `<name>` replaced by its value in YAML."""

    def written(match: re.Match) -> str:
        style: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True}
        return yaml.safe_dump([values[match[1]]], width=9999, **style).strip()[1:-1]

    text = (Path(__file__).with_name("templates") / template).read_text(encoding="utf-8")
    return re.sub(f"<({'|'.join(values)})>", written, text)
