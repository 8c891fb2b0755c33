import argparse
import base64
import hashlib
import os
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cli import pin
from draftaudit.errors import InputError, SourceError
from draftaudit.sources import fetch, pins
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.trees import Release
from draftaudit.verifiers import loading
from tests.verifiers.conftest import FILES

HELPER = "toyengine/helper.py"


def write_pin(adapter, folder):
    return pin.run(argparse.Namespace(releases=["toyengine==1.0"], out=folder, adapter=adapter))


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "PIP_CERT", None])
def test_the_index_and_the_wheel_have_the_same_trust(index, load_toy, tmp_path, monkeypatch, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=index -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    index.socket = context.wrap_socket(index.socket, server_side=True)
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("http:", "https:"))
    if variable:
        monkeypatch.setenv(variable, str(certificate))
        assert load_toy().adapter.answer(1) == 2
    else:
        with pytest.raises(SourceError, match="CERTIFICATE_VERIFY_FAILED"):
            load_toy()


def test_only_the_needed_part_of_a_wheel_is_fetched(index, load_toy):
    adapter, source, *_ = load_toy()
    assert adapter.answer(1) == 2
    assert set(source.files) == {"toyengine/kernel.py", HELPER}
    assert source.files[HELPER] == hashlib.sha256(b"OFFSET = 1\n").hexdigest()
    assert index.sent < 2**18


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cached_release_needs_no_network(index, load_toy, ranges):
    index.ranges = ranges
    load_toy()
    index.close()
    assert load_toy().adapter.answer(1) == 2


def test_an_index_that_is_down_is_an_error_with_a_fix(index, load_toy):
    index.close()
    with pytest.raises(SourceError, match=r"Can't fetch toyengine==1\.0.*`path`"):
        load_toy()


def test_a_release_that_does_not_exist(index, load_toy):
    with pytest.raises(SourceError, match=r"toyengine==9.*no wheel"):
        load_toy(package="toyengine==9")


def test_a_download_that_is_no_wheel(index, load_toy):
    index.wheels = dict.fromkeys(index.wheels, b"<html>Please log in</html>")
    with pytest.raises(SourceError, match="Can't fetch"):
        load_toy()


def test_the_linux_wheel_is_taken_on_every_machine(index, load_toy):
    index.wheels.clear()
    for offset, platform in enumerate(["win_amd64", "manylinux_2_28_x86_64", "manylinux_2_28_aarch64"]):
        index.publish(changes={HELPER: f"OFFSET = {offset}"}, tag=f"cp38-abi3-{platform}")
    assert load_toy().adapter.answer(0) == 1


def test_the_index_may_come_from_pips_file(index, load_toy, monkeypatch, tmp_path):
    (tmp_path / "pip.conf").write_text(
        f"[global]\nindex-url = {index.url}\nextra-index-url =\nfind-links =\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.delenv("PIP_INDEX_URL")
    assert load_toy().adapter.answer(0) == 1


def test_a_folder_of_wheels_serves_with_no_index(index, load_toy, monkeypatch, tmp_path):
    for name, content in index.wheels.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert load_toy().adapter.answer(0) == 1
    assert not index.headers_seen


def test_a_login_is_sent_to_the_index_and_never_shown(index, load_toy, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:made-up@"))
    load_toy()
    assert {seen["Authorization"] for seen in index.headers_seen} == {
        f"Basic {base64.b64encode(b'me:made-up').decode()}"
    }
    index.close()
    with pytest.raises(SourceError) as raised:
        load_toy(package="toyengine==2.0")
    assert "made-up" not in str(raised.value)


@pytest.mark.parametrize("entry", [f"toyengine-1.0/{HELPER}", "toyengine-1.0.members"])
@pytest.mark.parametrize("damage", [b"", b"OFFSET = 7\n"])
def test_a_damaged_cache_entry_is_rebuilt(index, load_toy, tmp_path, entry, damage):
    load_toy()
    file = tmp_path / "cache/engines" / entry
    sound = file.read_bytes()
    file.write_bytes(damage)
    assert load_toy().adapter.answer(0) == 1
    assert file.read_bytes() == sound


def test_a_whole_engine_is_mended_before_it_is_imported(index):
    release = Release("toyengine", "1.0")
    folder = CachedWheel(release).unpacked()
    (folder / HELPER).write_text("")
    (folder / "toyengine/unrelated.py").unlink()
    assert CachedWheel(release).unpacked() == folder
    assert {path: (folder / path).read_text() for path in FILES} == FILES


def test_a_login_may_come_from_netrc(index, load_toy, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    load_toy()
    assert {seen["Authorization"] for seen in index.headers_seen} == {
        f"Basic {base64.b64encode(b'me:made-up').decode()}"
    }


def test_a_certificate_that_pip_takes_is_taken_where_python_is_strict(index, monkeypatch):
    """Python 3.13 makes its default context strict, which this test does on any Python."""
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda: strict)
    assert not fetch._trust(fetch.read_pip_settings()).verify_flags & ssl.VERIFY_X509_STRICT


def test_runs_can_share_a_cold_cache(index):
    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(lambda _: CachedWheel(Release("toyengine", "1.0")).read(HELPER), range(4))
    assert list(texts) == [b"OFFSET = 1\n"] * 4


def test_a_cache_that_cannot_be_written(index, load_toy, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(SourceError, match="DRAFTAUDIT_CACHE"):
        load_toy()


def test_no_member_of_a_wheel_is_written_outside_its_folder(index, load_toy, tmp_path):
    names = ["../stray.py", "../../../stray.py", f"{tmp_path}/stray.py", "toyengine/../../stray.py"]
    index.publish(changes=dict.fromkeys(names, "1"))
    index.ranges = False  # so that every member is unpacked
    load_toy()
    assert (tmp_path / "cache/engines/toyengine-1.0/toyengine/unrelated.py").exists()
    assert not list(tmp_path.rglob("stray.py"))


@pytest.mark.parametrize("package", ["toyengine", "toyengine>=1", "../toyengine==1.0", "toyengine==1/../2"])
def test_a_package_must_name_one_release(index, load_toy, package):
    with pytest.raises(InputError, match="NAME==VERSION"):
        load_toy(package=package)


def test_a_file_that_differs_from_the_suites_hash_is_not_run(index, load_toy, tmp_path):
    index.publish(changes={HELPER: f"open({str(tmp_path / 'ran')!r}, 'w')"})
    with pytest.raises(SourceError, match=f"{HELPER}.*differs from its pin"):
        load_toy(sha256={HELPER: "0" * 64})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("package", ["toyengine==1.0", "ToyEngine==1.0.0"])
def test_a_shipped_pin_refuses_a_republished_wheel(
    index, load_toy, toy_adapter, monkeypatch, tmp_path, package
):
    write_pin(toy_adapter, pins.FOLDER)
    assert load_toy(package=package).source.notes == []
    index.publish(changes={HELPER: "OFFSET = 2\n"})
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path / "another cache"))
    with pytest.raises(SourceError, match=f"{HELPER}.*differs from its pin"):
        load_toy(package=package)


def test_a_suite_can_include_a_pin(index, toy_adapter, tmp_path):
    assert write_pin(toy_adapter, tmp_path) == 0
    (tmp_path / "suite.yaml").write_text(
        "version: 1\ninclude: [toyengine-1.0.yaml]\ncases:\n"
        f"- {{name: a, verifier: '{toy_adapter}-1.0', target: {{rows: [[1, 0], [0, 1]]}}, window: 1,"
        " proposal: {kind: fixed, next: [0, 0]}}"
    )
    spec = load_suite(tmp_path / "suite.yaml").cases[0].verifier
    assert spec.sha256 == loading.load(spec).source.files
    assert len(spec.sha256) == 2


def test_a_pin_that_cannot_be_written(index, toy_adapter, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="--out"):
        write_pin(toy_adapter, tmp_path / "file")


def test_a_release_that_is_new_to_us_is_noted(index, load_toy):
    index.publish("2.0")
    unverified, unpinned = load_toy(package="toyengine==2.0").source.notes
    assert "wasn't verified on toyengine 2.0" in unverified
    assert "draftaudit pin toyengine==2.0" in unpinned


def test_a_bundle_serves_a_machine_with_no_network_and_no_cache(index, toy_adapter, monkeypatch):
    spec = loading.VerifierSpec(
        adapter=toy_adapter, package="toyengine==1.0", patches=[{"file": HELPER, "find": "1", "replace": "5"}]
    )
    bundle = loading.load(spec).source.bundle()
    index.close()
    monkeypatch.setenv("DRAFTAUDIT_CACHE", os.devnull)
    assert loading.load(spec, bundle).adapter.answer(0) == 5
