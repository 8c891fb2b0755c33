"""Keeps an engine to itself: no connection but on loopback, and no signal to another process.

It guards against an engine's habits, and is no sandbox: compiled code doesn't pass through it.
"""

import ipaddress
import os
from typing import Any

ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GLOO_SOCKET_IFNAME": "lo",
}


def vet(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook, which Python calls before the deed."""
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"):
        if isinstance(address := arguments[1], tuple):  # any other is a file's
            _require_loopback(address[0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        _require_loopback(arguments[0] or "localhost")
    elif event in ("os.kill", "os.killpg"):
        whom, signal = arguments
        if signal and (event == "os.killpg" or whom != os.getpid()):
            raise PermissionError(f"The engine may not signal the process {whom}.")


def _require_loopback(host: str) -> None:
    try:
        allowed = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        raise PermissionError(f"The engine may use only loopback, and not {host or 'every interface'}.")
