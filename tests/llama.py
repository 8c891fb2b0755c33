"""Starts a real llama-server on loopback. Without one, a test is skipped, except in CI."""

import contextlib
import os
import shutil
import socket
import subprocess
import time

import pytest
import requests


def require_llama():
    if not shutil.which("llama-server"):
        missing = "llama-server isn't on the PATH: install llama.cpp, from conda-forge for one"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)


@contextlib.contextmanager
def llama_server(command, folder):
    """Give the address of the server that this command starts. Its log goes in the folder."""
    require_llama()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / f"{port}.log"
    flags = ["--port", str(port), "--threads", "1", "--poll", "0"]
    with log.open("w") as file, subprocess.Popen([*command, *flags], stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 60
            while not _is_ready(url):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield url
        finally:
            server.kill()


def _is_ready(url):
    with contextlib.suppress(requests.ConnectionError), requests.Session() as session:
        session.trust_env = False
        return session.get(f"{url}/health", timeout=30).ok
