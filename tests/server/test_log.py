"""One line for each event, whatever clients send and however the log is read."""

import json
import re
import threading
from contextlib import closing

import pytest

from tests.server.wire import connect, finish, metrics
from tests.support.client import send
from tests.support.daemon import Daemon

STRANGE = [b"\x1b[2J", b"a\rb", b"\x0b\x0c\x7f", b"\xff\xc0", "\x85\u2028".encode(), b'"\\%n%0a']


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_any_bytes_make_one_line(serve, zoo, log_format):
    daemon = serve(zoo / "dense", "--access-log", "--log-format", log_format)
    for strange in [*STRANGE, b"x" * 9000]:
        connection = connect(daemon)
        connection.sendall(b"G%b /%b?secret HTTP/1.1\r\n\r\n" % (strange, strange))
        finish(connection).expect(404)
    daemon.stop()

    lines = daemon.log.splitlines()
    assert all(line.isascii() and len(line) < 3000 for line in lines)
    assert "secret" not in daemon.log
    if log_format == "json":
        events = [event for event in map(json.loads, lines) if "path" in event]
        assert [event["path"] for event in events[:2]] == ["/\x1b[2J", "/a\rb"]
    else:
        assert all(re.match(r"\S+Z info: ", line) and line.isprintable() for line in lines)
        events = [line for line in lines if " 404, " in line]
    assert len(events) == len(STRANGE) + 1


class UnreadDaemon(Daemon):
    """Nobody reads its log while `pause` is held."""

    pause = threading.Lock()

    def _read_log(self):
        readable = self.process.stderr

        def lines():
            for line in readable:
                with self.pause:
                    pass
                yield line

        self.process.stderr = closing(lines())
        with readable:
            super()._read_log()


def test_a_log_that_is_not_read_loses_lines_but_no_request(zoo):
    with UnreadDaemon(zoo / "dense", "--access-log") as daemon:
        sent = 0
        with daemon.pause, closing(daemon.connect()) as connection:
            while metrics(daemon)["nnservd_log_lines_dropped_total"] == 0:
                for _ in range(100):
                    send(connection, "GET", "/" + "x" * 1000).expect(404)
                sent += 101
    dropped = sum(map(int, re.findall(r"(\d+) log lines? \w+ dropped", daemon.log)))
    assert dropped > 0
    assert daemon.log.count(" GET /") + dropped == sent + 1
