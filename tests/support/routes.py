"""The server's own tables of routes, read from its source."""

import re

from tests.support.cli import ROOT

VERSIONS = ("", "/versions/{version}")
PREFIXES = {
    "server_routes": [""],
    "model_routes": ["/v2/models/{model}" + version for version in VERSIONS],
    "v1_model_routes": ["/v1/models/{model}" + version for version in VERSIONS],
}


def route_table() -> list[tuple[str, str]]:
    """Each method and path, with {model} and {version} as in OpenAPI."""
    source = (ROOT / "server/api/routes.c").read_text()
    rows = [
        (table, *row)
        for table, text in re.findall(r"route (\w+)\[\] = \{(.*?)\n\};", source, re.S)
        for row in re.findall(r'\{"([^"]*)", (.*?),\s+(handle_\w+)', text)
    ]
    assert sorted(row[-1] for row in rows) == sorted(re.findall(r"\bhandle_\w+", source))
    return [
        (method, prefix + path.replace("*", "{model}") or "/")
        for table, path, methods, _ in rows
        for prefix in PREFIXES[table]
        for method in re.findall("GET|HEAD|POST", methods.replace("GET", "GET HEAD"))
    ]
