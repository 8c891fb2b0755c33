"""Test whether text that was already sampled follows a model, such as a policy's rollouts."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from draftaudit.cli._real import Progress, add_shared_flags, audited, rerun

if TYPE_CHECKING:
    from draftaudit.report.model import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        type=Path,
        help="JSON lines with `prompt`, `tokens` and `params`, or slime's .pt",
    )
    add(
        "--model",
        metavar="NAME",
        required=True,
        help="the weights: a name on the Hugging Face hub, or a folder",
    )
    add("--control", metavar="FILE", type=Path, help="rollouts from the same engine with no speculation")
    add("--request", metavar="JSON", help="the sampling fields of rollouts that have no `params`")
    add_shared_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    def audit(progress: Progress) -> "Report":
        from draftaudit.real import rollouts
        from draftaudit.real.requests import known_sampling
        from draftaudit.verifiers.requests import parse_request

        sampling = None if arguments.request is None else known_sampling(parse_request(arguments.request)[0])
        options = rollouts.RolloutsAudit(
            rollouts=arguments.file,
            sampling=sampling,
            rerun=rerun(
                add_arguments, arguments, ["rollouts", arguments.file], [sampling.fields] if sampling else []
            ),
            **{
                name: getattr(arguments, name)
                for name in ("model", "draft", "control", "tolerance", "dtype", "out", "resume")
            },
        )
        return rollouts.audit(options, progress)

    return audited(arguments, audit)
