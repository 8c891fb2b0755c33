"""Keeps an engine to itself: no connection but on loopback, and no signal to another process.

It guards against an engine's habits, and is no sandbox: compiled code doesn't pass through it.
"""

import ipaddress
import os
import socket
from typing import Any

ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GLOO_SOCKET_IFNAME": "lo",
}


def keep_to_loopback() -> None:
    """Redirect an engine that looks for a free port on every interface, or meets itself at a TCP store."""
    import torch.distributed

    bind, join = socket.socket.bind, torch.distributed.init_process_group

    def bind_loopback(self: socket.socket, address: Any) -> None:
        every_interface = isinstance(address, tuple) and not address[0]
        bind(self, ("127.0.0.1", address[1]) if every_interface else address)

    def join_alone(*args: Any, init_method: str | None = None, **kwargs: Any) -> None:
        kwargs["store"] = kwargs.get("store") or torch.distributed.HashStore()
        join(*args, **kwargs)

    socket.socket.bind = bind_loopback  # type: ignore[method-assign, assignment]
    torch.distributed.init_process_group = join_alone


def vet(event: str, arguments: tuple[Any, ...]) -> None:
    """Refuse a connection or a signal that would leave the engine. Python calls it as an audit hook."""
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
