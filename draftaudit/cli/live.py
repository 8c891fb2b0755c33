"""Audit a running server and its real model: its greedy and sampled text, and what a client sees."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from draftaudit.cli._real import Progress, add_shared_flags, audited, rerun
from draftaudit.cli._running import add_flags, integer
from draftaudit.cli.record import read_prompts
from draftaudit.errors import InputError

if TYPE_CHECKING:
    from draftaudit.report.model import Report

CASES = ("greedy", "client", "sampled")
_OWN_PROMPTS = Path(__file__).parents[1] / "real" / "prompts.txt"
_PASSED_ON = (
    "served_name",
    "model",
    "draft",
    "dtype",
    "max_tokens",
    "tokens",
    "tolerance",
    "timeout",
    "seed",
    "out",
    "resume",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "url", metavar="URL", type=_address, help="the server with speculation, such as http://127.0.0.1:8000"
    )
    add("--without", metavar="URL", type=_address, help="the same model, served with no speculation")
    add("--model", metavar="NAME", help="weights to load here, as the reference for sampled text")
    add(
        "--prompts",
        metavar="FILE",
        type=Path,
        help="text with one on each line, .jsonl or .json (24 of our own)",
    )
    add(
        "--request",
        metavar="JSON",
        action="append",
        default=[],
        help="sampling fields to audit; may be repeated",
    )
    add(
        "--case",
        choices=CASES,
        action="append",
        default=[],
        help="run only this, and `greedy`; may be repeated",
    )
    add("--max-tokens", metavar="N", type=integer(8, 2**16), default=64, help="in each reply (%(default)s)")
    add(
        "--tokens",
        metavar="N",
        type=integer(1, 10**9),
        default=30_000,
        help="the most to judge for each request (%(default)s)",
    )
    add("--served-name", metavar="NAME", help="the model to ask for, if a server lists several")
    add("--api-key-variable", metavar="NAME", help="the environment variable that holds the key of URL")
    add("--without-api-key-variable", metavar="NAME", help="the same, for the server of --without")
    add(
        "--timeout",
        metavar="SECONDS",
        type=integer(1, 86_400),
        default=600,
        help="for one reply (%(default)s)",
    )
    add_shared_flags(parser)
    add_flags(parser, "--seed")


def run(arguments: argparse.Namespace) -> int:
    def audit(progress: Progress) -> "Report":
        if arguments.without == arguments.url:
            message = "--without names the audited server. Give one with no speculation, or leave it out."
            raise InputError(message, code="input.same-server")
        if arguments.without_api_key_variable and not arguments.without:
            raise InputError("--without-api-key-variable needs --without, the address of its server.")
        prompts = read_prompts(arguments.prompts or _OWN_PROMPTS)
        if not arguments.prompts:
            prompts = {f"prompt {number}": prompt for number, prompt in enumerate(prompts.values(), 1)}

        from draftaudit.real import live
        from draftaudit.real.requests import LiveRequest

        requests = list(map(LiveRequest.parse, arguments.request))
        options = live.LiveAudit(
            on=live.Address(arguments.url, arguments.api_key_variable),
            off=arguments.without and live.Address(arguments.without, arguments.without_api_key_variable),
            prompts=prompts,
            requests=requests,
            left_out=[name for name in CASES[1:] if arguments.case and name not in arguments.case],
            rerun=rerun(add_arguments, arguments, ["live", arguments.url], [one.fields for one in requests]),
            **{name: getattr(arguments, name) for name in _PASSED_ON},
        )
        return live.audit(options, progress)

    return audited(arguments, audit)


def _address(word: str) -> str:
    from draftaudit.engines.openai_server.connection import api_address

    try:
        return api_address(word if "://" in word else f"http://{word}")
    except ValueError as error:  # argparse's own message would repeat a password
        raise argparse.ArgumentTypeError(str(error)) from None
