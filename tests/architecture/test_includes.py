"""Includes point one way, as the table in docs/architecture.md says."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HALVES = ("engine", "server")
ROW = re.compile(r"^\| `(engine|server)/(\w+)` \|.*\|(.*)\|$", re.M)
INCLUDE = re.compile(r'^\s*#\s*include\s+["<](.+?)[">]', re.M)


def allowed_folders():
    """By folder: itself, those that its row names, and what they may include."""
    named = {
        f"{half}/{name}": {f"{half}/{other}" for other in re.findall(r"`(\w+)`", includes)}
        for half, name, includes in ROW.findall((ROOT / "docs/architecture.md").read_text())
    }
    allowed = {}
    for folder in TopologicalSorter(named).static_order():
        allowed[folder] = {folder}.union(*(allowed[other] for other in named[folder]))
    return allowed


def includes():
    """By source: the project's headers that it names, but for the public one."""
    found = {}
    for half in HALVES:
        for source in (ROOT / half).rglob("*.[ch]"):
            names = INCLUDE.findall(source.read_text())
            paths = (base / name for name in names for base in (source.parent, ROOT / half))
            found[source] = {path.resolve() for path in paths if path.is_file()}
    return found


def folder_of(path):
    return "/".join(path.relative_to(ROOT).parts[:2])


def test_the_table_has_every_folder():
    folders = {folder_of(p) for half in HALVES for p in (ROOT / half).iterdir() if p.is_dir()}
    assert folders == set(allowed_folders())


def test_includes_follow_the_table():
    allowed = allowed_folders()
    allowed["server/main.c"] = allowed["server/cli"]
    assert [
        f"{source.relative_to(ROOT)} includes {header.relative_to(ROOT)}"
        for source, headers in includes().items()
        for header in headers
        if folder_of(header) not in allowed[folder_of(source)]
    ] == []


def test_headers_form_no_cycle():
    TopologicalSorter(includes()).prepare()
