"""Distil a case's small drafter on its target, and write it as a checkpoint."""

import argparse
import json
from pathlib import Path

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal
from draftaudit.cases.load import load_suite
from draftaudit.cli.export import select_case
from draftaudit.errors import InputError

_STEPS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE.yaml")
    parser.add_argument("--case", metavar="NAME", help="the case whose drafter to fit, if there are several")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--steps", metavar="N", type=int, help=f"default: the proposal's `fit`, or {_STEPS}")
    parser.add_argument("--force", action="store_true", help="replace a checkpoint that is already in DIR")


def run(arguments: argparse.Namespace) -> int:
    suite = load_suite(arguments.suite)
    case = select_case(suite, arguments.case)
    spec, out = case.proposal, arguments.out
    if not isinstance(spec, DSparkProposal | FlashMapProposal) or spec.checkpoint:
        raise InputError(
            f"{suite.places[case.name]}: {case.name!r} has no drafter to fit. "
            "Give it a proposal of kind dspark or flashmap, with no checkpoint."
        )
    steps = (spec.fit or _STEPS) if arguments.steps is None else arguments.steps
    if steps < 1:
        raise InputError(f"--steps is {steps}. Give 1 or more.")

    try:
        existing = [*out.glob("config.json"), *out.glob("calibration.json"), *out.glob("*.safetensors")]
        if existing and not arguments.force:
            raise InputError(f"{existing[0]} exists: choose another --out, or replace it with --force")
        out.mkdir(parents=True, exist_ok=True)

        from draftaudit.drafters.building import CALIBRATION, fit

        before, after, calibration = fit(case, spec, steps, out)
    except OSError as error:
        raise InputError(f"can't write to --out {out}: {error.strerror or error}") from error

    print(f"Accepted drafts per round, of {case.window.max}: {before:.2f} before, {after:.2f} after.")
    proposal = spec.model_dump(mode="json", exclude_defaults=True, exclude=set(spec.SEEDED))
    proposal = {"kind": spec.kind, "checkpoint": str(out.absolute())} | proposal
    if calibration:
        worst = max(calibration.ece_before), max(calibration.ece_after)
        print("Largest calibration error: {:.3f} before temperature scaling, {:.3f} after.".format(*worst))
        proposal["calibration"] = str(out.absolute() / CALIBRATION)
    print(
        f"Wrote {out}. To audit it, give the case:\n\n  proposal: {json.dumps(proposal, ensure_ascii=False)}"
    )
    return 0
