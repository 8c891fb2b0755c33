"""A small engine, `toyengine`, published as a wheel on an index that listens on loopback."""

import io
import os
import re
import sys
import threading
import types
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from draftaudit.cases.fields import Part
from draftaudit.cases.parts import VerifierSpec
from draftaudit.sources import pins
from draftaudit.verifiers import loading
from draftaudit.verifiers.base import BaseAdapter

FILES = {
    "toyengine/__init__.py": "raise RuntimeError('the package ran')\n",
    "toyengine/kernel.py": (
        "import not_installed\n"
        "from toyengine.helper import OFFSET\n"
        "from toyengine.unrelated import other\n\n"
        "def answer(x):\n    return x + OFFSET\n\n"
        "def elsewhere():\n    return other, not_installed\n"
    ),
    "toyengine/helper.py": "OFFSET = 1\n",
    "toyengine/unrelated.py": "other = 0\n",
}


class ToyAdapter(BaseAdapter):
    class Options(Part):
        volume: int = 1

    markers = ("toyengine/kernel.py",)
    verified = ("toyengine==1.0",)

    def __init__(self, source, options):
        super().__init__(source, options)
        self.answer = source.require("toyengine.kernel", "answer", "x")


def wheel(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("toyengine/compiled.so", bytes(2**21))
        for path, text in files.items():
            archive.writestr(path, text)
    return content.getvalue()


class Index(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.wheels, self.headers_seen = {}, []
        self.ranges, self.sent = True, 0

    def publish(self, version="1.0", changes=(), tag="py3-none-any"):
        self.wheels[f"toyengine-{version}-{tag}.whl"] = wheel(FILES | dict(changes))

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, self.path.rstrip("/").rpartition("/")[2]
        index.headers_seen.append(self.headers)
        if name != "toyengine" and name not in index.wheels:
            return self.send_error(404)
        page = "".join(f'<a href="/files/{file}">{file}</a>' for file in index.wheels).encode()
        body = whole = index.wheels.get(name, page)
        asked = index.ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if asked else 200)
        if asked:
            body = whole[int(asked[1]) : int(asked[2]) + 1]
            self.send_header(
                "Content-Range", f"bytes {asked[1]}-{int(asked[1]) + len(body) - 1}/{len(whole)}"
            )
        self.send_header("Content-Type", "text/html" if name == "toyengine" else "application/zip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            index.sent += len(body)
            self.wfile.write(body)
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def toy_adapter(monkeypatch):
    """The name of an adapter for `toyengine`."""
    module = types.ModuleType("toy_plugin")
    module.Adapter = ToyAdapter
    monkeypatch.setitem(sys.modules, "toy_plugin", module)
    return "toy_plugin:Adapter"


@pytest.fixture
def index(monkeypatch, tmp_path):
    """The only index that the test can reach, with an empty cache and no shipped pins."""
    for name in list(os.environ):
        if name.startswith("PIP_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    server = Index()
    server.publish()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pins, "FOLDER", tmp_path / "pins")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.close()


@pytest.fixture
def load_toy(toy_adapter):
    def load(**fields):
        source = {} if "path" in fields else {"package": "toyengine==1.0"}
        return loading.load(VerifierSpec(adapter=toy_adapter, **source | fields))

    return load


@pytest.fixture
def checkout(tmp_path):
    """Writes `toyengine`, with some files changed, and returns its folder."""

    def write(changes=(), folder="checkout"):
        for path, text in (FILES | dict(changes)).items():
            file = tmp_path / folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        return tmp_path / folder

    return write
