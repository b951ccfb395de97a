"""`nnservd health`, which is the image's health check."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server import models
from tests.support.cli import DEMO, run
from tests.support.credentials import write_certificate, write_keys
from tests.support.ports import reserved_port


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls"))


def complaint(*arguments):
    result = run("health", *arguments, status=1)
    assert result.stdout == ""
    return result.stderr


def test_a_ready_server_passes_by_flag_variable_or_file(daemon, tmp_path):
    (tmp_path / "ini").write_text(f"listen = {daemon.address}\n")
    assert run("health", "--listen", daemon.address).stdout == "ready\n"
    run("health", env={"NNSERVD_LISTEN": f"localhost:{daemon.port}"})
    run("health", "--config", tmp_path / "ini")


def test_a_server_with_no_ready_model_fails(serve, tmp_path):
    daemon = serve(models.corrupt(tmp_path / "corrupt"))
    assert f"port {daemon.port}: not ready" in complaint("--listen", daemon.address)


def test_it_needs_no_key_and_finds_tls_in_the_servers_own_flags(serve, certificate, tmp_path):
    secured = ("--keys", write_keys(tmp_path / "keys"), *certificate.flags)
    with reserved_port() as place:
        address = place.address
        assert "refused" in complaint("--listen", address)
        daemon = serve(DEMO, *secured, listen=address, tls=certificate.trust())

    run("health", "--listen", address, *certificate.flags)
    run("health", "--pid", daemon.process.pid)
    complaint("--listen", address)


def test_tls_to_a_plain_server_fails(daemon, certificate):
    assert "TLS: " in complaint(
        "--listen", daemon.address, "--timeout-seconds", 0.2, *certificate.flags
    )


def test_a_process_that_is_no_server_leaves_the_settings_as_given(daemon):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        run("health", "--pid", other.pid, "--listen", daemon.address)
    assert f"process {other.pid}" in complaint("--pid", other.pid, "--listen", daemon.address)


def test_a_silent_server_fails_at_the_deadline(certificate):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flags = ["--listen", f"127.0.0.1:{silent.getsockname()[1]}", "--timeout-seconds", 0.01]
        assert "timed out" in complaint(*flags)
        assert "timed out" in complaint(*flags, *certificate.flags)


@pytest.mark.parametrize("reply", [b"", b"SSH-2.0-other\r\n"])
def test_another_kind_of_server_fails(reply):
    with socket.create_server(("127.0.0.1", 0)) as other, ThreadPoolExecutor() as threads:
        said = threads.submit(complaint, "--listen", f"127.0.0.1:{other.getsockname()[1]}")
        with other.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)
        assert "no reply in HTTP" in said.result()


def test_it_takes_no_model(daemon):
    assert "no MODEL" in run("health", DEMO, "--listen", daemon.address, status=2).stderr
