"""Write a case's target and draft as checkpoints that a real engine can serve."""

import argparse
import filecmp
import importlib.util
import shlex
import tempfile
from pathlib import Path

from draftaudit.cases.load import load_suite
from draftaudit.cases.schema import Case, Suite
from draftaudit.errors import InputError, Unsupported

FORMATS = ("hf", "gguf")
_VLLM = "--speculative-config"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE.yaml")
    parser.add_argument("--case", metavar="NAME", help="the case to export, if the suite has several")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--format", choices=FORMATS, help="write only this format (default: both)")
    parser.add_argument("--force", action="store_true", help="replace an earlier export in DIR")


def run(arguments: argparse.Namespace) -> int:
    suite = load_suite(arguments.suite)
    case = select_case(suite, arguments.case)
    formats = (arguments.format,) if arguments.format else FORMATS
    if "gguf" in formats and not importlib.util.find_spec("gguf"):
        raise InputError("GGUF needs the gguf package: pip install 'draftaudit[export]', or use --format hf")

    from draftaudit.models.checkpoints import draft_checkpoint, target_checkpoint

    try:
        checkpoints = {"target": target_checkpoint(case), "draft": draft_checkpoint(case)}
    except Unsupported as error:
        raise InputError(f"{suite.places[case.name]}: can't export {case.name!r}: {error}") from error

    out: Path = arguments.out
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".export-") as scratch:
            for role, checkpoint in checkpoints.items():
                if "hf" in formats:
                    checkpoint.write_folder(Path(scratch, role))
                if "gguf" in formats:
                    checkpoint.write_gguf(Path(scratch, f"{role}.gguf"))
            _move_files(Path(scratch), out, arguments.force)
    except OSError as error:
        raise InputError(f"can't write to --out {out}: {error.strerror or error}") from error

    print(f"Wrote the target and the draft of {case.name!r} to {out}. Serve them with one of:\n")
    for command in serving_commands(case, checkpoints["target"].name, out, formats):
        print(f"  {shlex.join(command)}\n")
    if case.has_q and "gguf" in formats:
        print(
            "llama.cpp samples drafts from build b11368 on. An earlier one refuses --spec-draft-sampling.\n"
        )
    print("Then give the case this verifier, with the server's address, and run the suite:\n")
    print("  verifier: {adapter: openai-server, options: {url: http://HOST:PORT/v1}}")
    return 0


def serving_commands(case: Case, name: str, out: Path, formats: tuple[str, ...]) -> list[list[str]]:
    window = case.window.max
    commands = []
    if "gguf" in formats:
        models = ["-m", str(out / "target.gguf"), "-md", str(out / "draft.gguf")]
        # By default llama-server drafts only the tokens that it is sure of, which on a toy is none.
        flags = f"--alias {name} --spec-type draft-simple --spec-draft-n-max {window} --spec-draft-p-min 0"
        if case.has_q:
            flags += " --spec-draft-sampling probabilistic"
        commands.append(["llama-server", *models, *flags.split(), "--host", "127.0.0.1", "--offline"])
    if "hf" in formats:
        flags = f"--served-model-name {name} --dtype {case.dtype} --host 127.0.0.1"
        models = ["serve", str(out / "target"), f"{_VLLM}.model", str(out / "draft")]
        drafting = f"{_VLLM}.method draft_model {_VLLM}.num_speculative_tokens {window}"
        drafting += f" {_VLLM}.rejection_sample_method {case.method}"
        drafting += f" {_VLLM}.draft_sample_method {'probabilistic' if case.has_q else 'greedy'}"
        commands.append(["vllm", *models, *drafting.split(), *flags.split()])
    return commands


def select_case(suite: Suite, name: str | None) -> Case:
    cases = {case.name: case for case in suite.cases}
    if name is None and len(cases) == 1:
        return suite.cases[0]
    if name not in cases:
        problem = "has several cases" if name is None else f"has no case {name!r}"
        raise InputError(f"{suite.path} {problem}: give --case one of {', '.join(cases)}")
    return cases[name]


def _move_files(scratch: Path, out: Path, force: bool) -> None:
    """Move the files into `out`, all or none. It could hold someone's real model."""
    moves = {file: out / file.relative_to(scratch) for file in sorted(scratch.rglob("*")) if file.is_file()}
    for file, destination in moves.items():
        if destination.exists() and not force and not filecmp.cmp(file, destination, shallow=False):
            raise InputError(f"{destination} exists: choose another --out, or replace it with --force")
    for file, destination in moves.items():
        destination.parent.mkdir(exist_ok=True)
        file.replace(destination)
