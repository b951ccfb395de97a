"""HTTPS: versions, certificates, and handshakes that go nowhere."""

import base64
import signal
import socket
import ssl
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.server.models import INFER, REQUEST, WEIGHTS
from tests.server.wire import assert_promtool_is_silent, metrics, wait_until
from tests.support.cli import PATIENCE_SECONDS, run
from tests.support.client import Client, send
from tests.support.credentials import openssl, write_certificate
from tests.support.daemon import Daemon


@pytest.fixture(scope="module")
def secure(zoo, certificate):
    with Daemon(zoo / "dense", *certificate.flags, tls=certificate.trust()) as shared:
        yield shared


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=str)
def test_large_tensors_cross_in_each_version(secure, certificate, version):
    context = certificate.trust()
    context.minimum_version = context.maximum_version = version
    x = np.random.default_rng(0).integers(-9, 9, (100_000, 3)).astype(np.float32)
    y = Client(secure.host, secure.port, context).infer("dense", {"x": x})["y"]
    assert_array_equal(y, np.maximum(x @ WEIGHTS, 0))


@pytest.mark.parametrize(
    ("version", "ciphers", "is_accepted"),
    [("-tls1_2", "ALL", True), ("-tls1_1", "ALL", False), ("-tls1_2", "SHA1:SHA256", False)],
)
def test_old_versions_and_ciphers_are_refused(secure, version, ciphers, is_accepted):
    command = ["openssl", "s_client", "-connect", secure.address, "-msg", version]
    command += ["-cipher", f"{ciphers}:@SECLEVEL=0"]
    said = subprocess.run(command, input=b"", capture_output=True, timeout=PATIENCE_SECONDS).stdout
    assert b"ClientHello" in said
    assert (b"ServerHello" in said) == is_accepted


def test_plain_http_gets_no_answer(secure):
    with pytest.raises(ConnectionError):
        Client(secure.host, secure.port).get("/v2")
    secure.get("/v2").expect(200)


def test_the_loop_sleeps_during_unfinished_handshakes(serve, zoo, certificate):
    daemon = serve(zoo / "dense", *certificate.flags, tls=certificate.trust())
    pid = daemon.process.pid

    def sleeps():
        status = Path(f"/proc/{pid}/task/{pid}/stat").read_text()
        return status.rpartition(") ")[2].startswith("S")

    with socket.create_connection((daemon.host, daemon.port)) as stalled:
        stalled.sendall(b"\x16\x03\x01\x02\x00\x01")
        assert metrics(daemon)["nnservd_connections"] == 2
        wait_until(lambda: all(sleeps() for _ in range(100)))
        daemon.stop()


def test_the_certificate_is_reloaded_and_a_bad_one_changes_nothing(serve, zoo, tmp_path):
    files = write_certificate(tmp_path)
    first = files.trust()
    daemon = serve(zoo / "dense", *files.flags, tls=first)
    expiry = "nnservd_certificate_expiry_timestamp_seconds"
    with closing(daemon.connect()) as old:
        send(old, "POST", INFER, REQUEST).expect(200)
        old_socket, old_expiry = old.sock, metrics(daemon)[expiry]
        assert old_expiry == ssl.cert_time_to_seconds(old_socket.getpeercert()["notAfter"])

        issuer = write_certificate(tmp_path, "root")
        middle = write_certificate(tmp_path, "middle", "-CA", issuer.chain, "-CAkey", issuer.key)
        signed = ("-CA", middle.chain, "-CAkey", middle.key, "-days", 3)
        fresh = write_certificate(tmp_path, "fresh", *signed)
        files.chain.write_text(fresh.chain.read_text() + middle.chain.read_text())
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("does not match .*; the old certificate stays")
        daemon.get("/v2").expect(200)

        files.key.write_text(fresh.key.read_text())
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("the certificate is reloaded")
        with pytest.raises(ssl.SSLCertVerificationError):
            daemon.get("/v2")
        daemon.tls = issuer.trust()
        assert metrics(daemon)[expiry] > old_expiry
        assert_promtool_is_silent(daemon)
        send(old, "POST", INFER, REQUEST).expect(200)
        assert old.sock is old_socket


def test_bad_files_are_named(zoo, certificate, tmp_path):
    chain, key = certificate.chain, certificate.key
    other = write_certificate(tmp_path).key
    locked, absent = tmp_path / "locked.key", tmp_path / "absent"
    openssl("pkey", "-in", key, "-aes256", "-passout", "pass:words", "-out", locked)
    for given, message in [
        ((chain, other), f"tls-key: {other} does not match the first certificate in {chain}"),
        ((key, chain), f"tls-cert: {key}: expected certificates in PEM"),
        ((chain, chain), f"tls-key: {chain}: expected a private key in PEM"),
        ((chain, locked), "with no passphrase"),
        ((absent, key), f"tls-cert: {absent}: cannot open it: No such file"),
        ((chain,), "tls-key"),
    ]:
        flags = [f"--tls-{name}={path}" for name, path in zip(("cert", "key"), given, strict=False)]
        result = run("check", zoo / "dense", *flags, status=None)
        assert result.returncode != 0 and message in result.stderr
    mismatched = ("--tls-cert", chain, "--tls-key", other, "--listen=127.0.0.1:0")
    assert "does not match" in run("serve", zoo / "dense", *mismatched, status=1).stderr


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pem: pem.encode("utf-16"), "it is UTF-16"),
        (lambda pem: base64.b64decode("".join(pem.splitlines()[1:-1])), "binary as DER"),
        (lambda pem: pem.replace("\n", "\\n").encode(), "in place of its line breaks"),
        (lambda pem: pem[:-40].encode(), "it is cut short"),
    ],
    ids=["UTF-16", "DER", "from JSON", "cut"],
)
@pytest.mark.parametrize("part", ["chain", "key"])
def test_the_message_says_what_became_of_a_file(certificate, tmp_path, part, spoil, cause):
    spoiled = tmp_path / "spoiled.pem"
    spoiled.write_bytes(spoil(getattr(certificate, part).read_text()))
    said = run("check", *replace(certificate, **{part: spoiled}).flags, status=1).stderr
    assert str(spoiled) in said and cause in said


def test_one_file_as_windows_saves_it_may_hold_both(zoo, certificate, tmp_path):
    both = tmp_path / "both.pem"
    text = "\ufeff" + certificate.key.read_text() + certificate.chain.read_text()
    both.write_text(text.strip(), newline="\r\n")
    run("check", zoo / "dense", "--tls-cert", both, "--tls-key", both)
