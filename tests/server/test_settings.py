"""Flags, variables and the INI file."""

import re
from pathlib import Path

import pytest

from tests.server.repository import hang_up
from tests.server.wire import metrics
from tests.support.cli import ROOT, run, run_json
from tests.support.credentials import write_keys

pytestmark = pytest.mark.usefixtures("memory_cap")

SAMPLE = ROOT / "config/nnservd.ini"


def test_a_flag_beats_a_variable_which_beats_the_file(serve, zoo, tmp_path):
    config = tmp_path / "nnservd.ini"
    config.write_text(f"listen = 127.0.0.1:0\nmodels = {zoo}\nthreads = 3\nmax-memory-bytes = 1G")

    def in_force(*flags, **variables):
        samples = metrics(serve("--config", config, *flags, env=variables, listen=None))
        return samples["nnservd_threads"], samples["nnservd_memory_budget_bytes"]

    assert in_force(NNSERVD_THREADS="") == (3, 2**30)
    assert in_force(NNSERVD_THREADS="2", NNSERVD_MAX_MEMORY_BYTES="64m") == (2, 2**26)
    assert in_force("--threads", 1, NNSERVD_THREADS="2") == (1, 2**30)


def test_a_variable_may_name_the_file(serve, zoo, tmp_path):
    for threads in (1, 3):
        (tmp_path / f"{threads}.ini").write_text(f"threads = {threads}")
    env = {"NNSERVD_CONFIG": str(tmp_path / "3.ini")}
    assert metrics(serve(zoo / "dense", env=env))["nnservd_threads"] == 3
    flagged = serve(zoo / "dense", "--config", tmp_path / "1.ini", env=env)
    assert metrics(flagged)["nnservd_threads"] == 1
    run("summary", zoo / "dense", env={"NNSERVD_CONFIG": str(tmp_path / "absent")})


def test_a_reload_warns_of_a_changed_file(serve, zoo, tmp_path):
    config = tmp_path / "nnservd.ini"
    config.write_text("threads = 1")
    daemon = serve(zoo / "dense", "--config", config)
    hang_up(daemon)
    assert "warning" not in daemon.log
    config.write_text("threads = 2")
    hang_up(daemon)
    assert "warning: the settings file has changed, but only a restart" in daemon.log
    assert metrics(daemon)["nnservd_threads"] == 1


@pytest.mark.parametrize(("value", "is_on"), [("true", True), ("False", False)])
def test_a_switch_takes_its_value_as_the_next_argument(serve, zoo, value, is_on):
    daemon = serve("--no-optimize", value, zoo / "dense")
    assert ("reference kernels" in daemon.log) == is_on
    assert "not ready" not in daemon.log


def test_a_second_models_folder_replaces_the_first_with_a_warning(zoo, tmp_path):
    (tmp_path / "last").symlink_to(zoo / "dense")
    printed = run("check", "--models", zoo, "--models", tmp_path)
    assert printed.stderr.count("only the last --models counts") == 1
    assert re.findall(r"model '(\w+)'", printed.stdout + printed.stderr) == ["last"]


def test_a_secret_in_place_of_its_path_is_not_shown(certificate):
    key = "3f9c0b1d7a52e8c4466d90ab"
    _, chain, _, private = certificate.flags
    pem = Path(private).read_text()
    for secret, flags in [
        (key, ["--keys", key]),
        (key, ["--keys", f"admin {key}"]),
        (pem.splitlines()[1], ["--tls-cert", chain, "--tls-key", pem]),
    ]:
        message = run("check", *flags, status=1).stderr
        assert "expected a file's path" in message
        assert secret not in message
    assert "conf/keys.txt: cannot" in run("check", "--keys=conf/keys.txt", status=1).stderr


def test_a_file_as_people_type_it(serve, zoo, tmp_path):
    config = tmp_path / "nnservd.ini"
    lines = ["access-log = Yes", "", "\tMax_Memory_Bytes: 32 M ; enough", "  threads=3 # of 4"]
    lines += ["\ufeff# from a second file"]
    config.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    daemon = serve(zoo / "dense", "--config", config)
    samples = metrics(daemon)
    assert (samples["nnservd_threads"], samples["nnservd_memory_budget_bytes"]) == (3, 2**25)
    daemon.wait_for_log("GET /metrics 200")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nthreads = many", ':3: threads: expected a whole number from 1 to 1024, got "many"'),
        ("thread = 1\nisa = x", ":1: thread: no such setting"),
        ("threads = 1\nthreads = 2", ":2: threads: already set on line 1"),
        ("[server]\nthreads = 1", ":1: expected [model NAME], got [server]; other settings"),
        ("[model ]", ":1: expected [model NAME]"),
        ("[model a] max-batch = 2", ":1: expected [model NAME]"),
        ("[model a]\nthreads = 1", ":2: threads: a model's section takes only max-batch"),
        ("max-batch = 2\n[model a]\nmax-batch = 2\nmax-batch = 3", ":4: max-batch: already set"),
        ("[model a]\n[model b]\n[model a]", ":3: [model a] is already on line 1"),
        ("# fine\naccess-log\nisa = x", ":2: expected KEY = VALUE"),
        ("threads\xa0= 1", ":1: threads\xa0: expected a plain space, got a no-break space"),
        ("max-body-bytes = 1\xa0M", ":1: max-body-bytes: expected a plain space"),
        ("models =\xa0/srv", ":1: models: expected a plain space"),
        ('keys = "/srv/keys"', ':1: keys: expected a value without quotes, got "/srv/keys"'),
        ("# old Mac\rthreads = 1\r", ":1: expected a line of UTF-8 text"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_with_the_line(tmp_path, text, message):
    config = tmp_path / "nnservd.ini"
    config.write_text(text)
    assert f"{config}{message}" in run("check", "--config", config, status=1).stderr


def test_a_path_may_have_a_no_break_space_inside(tmp_path):
    config = tmp_path / "nnservd.ini"
    config.write_text("keys = " + str(write_keys(tmp_path / "our\xa0keys")))
    run("check", "--config", config)


def test_length_of_a_line(tmp_path):
    config = tmp_path / "nnservd.ini"
    config.write_text("threads = 1".ljust(4094) + "\n")
    run("check", "--config", config)
    config.write_text("threads = 1".ljust(4095) + "\n")
    assert "under 4096 bytes long" in run("check", "--config", config, status=1).stderr


def test_a_file_that_cannot_be_read(tmp_path):
    assert "No such file" in run("check", "--config", tmp_path / "absent", status=1).stderr
    assert "Is a directory" in run("check", "--config", tmp_path, status=1).stderr


def test_a_bad_variable_is_named():
    result = run("check", env={"NNSERVD_MAX_QUEUE": "-1"}, status=1)
    assert 'NNSERVD_MAX_QUEUE: expected a whole number from 0 to 1000000, got "-1"' in result.stderr


@pytest.mark.parametrize(
    ("name", "accepted", "refused"),
    [
        ("threads", ["1", "8"], ["0", "1025", "1.5", "", " 1"]),
        ("isa", ["generic", "avx2", "avx512", "neon"], ["sse"]),
        ("no-optimize", ["true", "OFF", "0"], ["2", ""]),
        ("max-memory-bytes", ["1M", "65536G"], ["1048575", "65537G", "1T", "G", f"{2**54}K"]),
        ("max-body-bytes", ["1024", "64G"], ["1023", "65G", "1.5M"]),
        ("max-queue", ["0", "1000000"], ["-1", "1000001", "9" * 30]),
        ("max-batch", ["1", "65536"], ["0", "65537"]),
        ("batch-delay-us", ["0", "60000000"], ["60000001", "0.5"]),
        ("max-connections", ["1", "1000000"], ["0", "1000001"]),
        ("max-sequences", ["1", "10000000"], ["0", "10000001"]),
        ("sequence-idle-seconds", ["0.001", "2592000"], ["0", "2592001"]),
        ("watch-quiet-seconds", ["0.001", "3600"], ["0", "3601"]),
        ("drain-seconds", ["0", "0.001", "3600"], ["-1", "0.0001", "3601", ""]),
        ("timeout-seconds", ["0.001", "86400"], ["0", "86401", "nan", "1,5", "5s"]),
        ("listen", ["localhost:0", "[::1]:65535"], ["8000", ":80", "a:65536", "::1:80", "[]:80"]),
        ("log-format", ["text", "json"], ["xml"]),
        ("models", [], [""]),
    ],
)
def test_bounds(name, accepted, refused):
    for text in accepted:
        assert run("check", f"--{name}={text}").stdout == "the settings are valid\n"
    for text in refused:
        message = run("check", f"--{name}={text}", status=2).stderr
        assert re.match(rf'nnservd: --{name}: expected .+, got "{re.escape(text)}"', message)


def test_engine_settings_choose_the_kernels(zoo):
    profile = ("profile", zoo / "dense", "--json")
    assert run_json(*profile, "--isa", "generic")["isa"] == "generic"
    assert run_json(*profile, "--threads=3")["threads"] == 3
    kernels = run_json(*profile, "--no-optimize")["kernels"]
    assert [kernel["implementation"] for kernel in kernels] == ["reference", "reference"]


def test_the_sample_and_the_manual_cover_every_setting(zoo, tmp_path, certificate):
    settings = run("serve", "--help").stdout.partition("Settings")[2]
    names = re.findall(r"^  --([-a-z]+)", settings, re.M)
    assert sorted(re.findall(r"^#?([-a-z]+) =", SAMPLE.read_text(), re.M)) == sorted(names)
    manual = (ROOT / "docs/settings.md").read_text()
    assert [name for name in names if f"| `{name}` |" not in manual] == []

    uncommented = tmp_path / "nnservd.ini"
    uncommented.write_text(re.sub(r"^#(?=\w)", "", SAMPLE.read_text(), flags=re.M))
    files = ["--models", zoo / "dense", "--keys", write_keys(tmp_path / "keys"), *certificate.flags]
    assert "is ready" in run("check", "--config", uncommented, *files).stdout
