"""`make install`, into a temporary prefix."""

import os
import re
import subprocess

import pytest

from tests.support.cli import EMULATOR, IMAGE_DEMO, NNSERVD, ROOT, run


def make(*arguments):
    """Runs make on the binary under test, as it is."""
    built = [f"--old-file={NNSERVD.parent / name}" for name in ("nnservd", "libnnservd.a")]
    command = ["make", "--silent", f"BUILD={NNSERVD.parent}", *built, *arguments]
    command.append(f"EMULATOR={' '.join(EMULATOR)}")
    subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, check=True)


def files_under(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def prefix(tmp_path):
    make("install", f"PREFIX={tmp_path}/prefix")
    return tmp_path / "prefix"


def test_the_units_command_serves_the_demo(serve, prefix):
    unit = (prefix / "lib/systemd/system/nnservd.service").read_text()
    binary, command, *arguments = re.search(r"^ExecStart=(.*)", unit, re.M)[1].split()
    assert (binary, command) == (f"{prefix}/bin/nnservd", "serve")
    assert os.access(binary, os.X_OK)

    request = (prefix / "share/nnservd/digits/seven.json").read_bytes()
    image = (prefix / "share/nnservd/digit-image/seven.png").read_bytes()
    daemon = serve(*arguments)

    assert daemon.post("/v2/models/digits/infer", request).outputs()["probabilities"].argmax() == 7
    answer = daemon.post("/v2/models/digit-image/infer?top=1", image).json()
    assert answer["top"][0][0]["label"] == "7"


def test_the_c_example_builds_with_the_flags_of_pkg_config(prefix, tmp_path):
    flags = f"$(pkg-config --cflags --libs {prefix}/lib/pkgconfig/nnservd.pc)"
    command = f"${{CC:-cc}} $LDFLAGS -o {tmp_path}/classify examples/library/classify.c {flags}"
    subprocess.run(command, shell=True, cwd=ROOT, check=True)

    arguments = [IMAGE_DEMO, IMAGE_DEMO / "seven.png"]
    printed = subprocess.check_output([*EMULATOR, tmp_path / "classify", *arguments], text=True)
    assert printed == "class 7, score 1.000\n"


def test_the_manual_has_every_command_and_flag_in_the_words_of_the_help(tmp_path):
    make("install", "--what-if=make/man-page", f"PREFIX={tmp_path}")
    command = ["groff", "-man", "-ww", "-rLL=300n", "-Tascii", "-P-cbou"]
    page = subprocess.run(
        [*command, tmp_path / "share/man/man1/nnservd.1"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert page.stderr == ""
    assert f"{tmp_path}/etc/nnservd/nnservd.ini" in page.stdout

    def squeezed(text):
        return re.sub(r"[\s`]", "", text)

    names = re.findall(r"^  (\w+) ", run("--help").stdout, re.M)
    assert "serve" in names
    for name in names:
        lines = re.findall(r"^(?:Usage: |  (?=\S)|\A)(.+)", run(name, "--help").stdout, re.M)
        assert len(lines) > 3
        assert [line for line in lines if squeezed(line) not in squeezed(page.stdout)] == []


def test_settings_and_models_outlive_reinstalling_and_uninstalling(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    settings = tmp_path / "etc/nnservd/nnservd.ini"
    settings.write_text("threads = 3\n")

    make("install", f"DESTDIR={tmp_path}")
    make("uninstall", f"DESTDIR={tmp_path}")

    assert settings.read_text() == "threads = 3\n"
    assert files_under(tmp_path) == {
        "etc/nnservd/nnservd.ini",
        "var/lib/nnservd/models/digit-image/labels.txt",
        "var/lib/nnservd/models/digit-image/net.json",
        "var/lib/nnservd/models/digits/digits.pdiparams",
        "var/lib/nnservd/models/digits/digits.pdmodel",
    }
