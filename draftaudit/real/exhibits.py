"""Prepares the text that report.html shows behind a finding."""

import json
import shlex

from draftaudit.checks.real_figures import Side
from draftaudit.engines.openai_server.server import Request, Server, unless_refused

_LONGEST = 4000  # characters of one text, of which the end is kept


def spelt(server: Server, tokens: list[int]) -> str:
    """Return the tokens as text, or as ids if the server won't spell them."""
    text = " ".join(map(str, tokens))
    with unless_refused():
        text = server.spell(tokens)
    return shown(server, text)


def marked_side(label: str, server: Server, tokens: list[int], position: int) -> Side:
    """Return a reply's text, with the token at `position` marked."""
    parts = tokens[:position], tokens[position : position + 1], tokens[position + 1 :]
    before, marked, after = (spelt(server, part) for part in parts)
    return Side(label=label, before=before, marked=marked or f"(token {parts[1][0]})", after=after)


def shown(server: Server, text: str) -> str:
    text = server.connection.without_key(text)
    return text if len(text) <= _LONGEST else f"...{text[-_LONGEST:]}"


def replay_command(server: Server, request: Request, stream: bool = False) -> str:
    """Return the command that sends a request. It has the first prompt, as a longer one would skip drafts."""
    path, body = server.streamed_wire(request) if stream else server.wire(request)
    words = [
        "curl",
        server.connection.address(path),
        "-H",
        "Content-Type: application/json",
        "-d",
        json.dumps(body),
    ]
    variable = server.connection.key_variable
    return shlex.join(words) + (f' -H "Authorization: Bearer ${variable}"' if variable else "")
