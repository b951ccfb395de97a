"""Options and fixtures of every suite."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.daemon import Daemon
from tests.support.memory_cap import CAN_CAP, write_launcher


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def pytest_addoption(parser):
    parser.addoption("--models", type=Path, help="folder of published models, by format")
    parser.addoption("--hub", type=Path, help="folder that tests/hub/export.py has filled")
    parser.addoption("--full", action="store_true", help="every size and model, and long soaks")
    parser.addoption("--downloads", action="store_true", help="the recipes that fetch a model")
    parser.addoption(
        "--seeds", type=seed_range, help="random graphs or networks to try: N, or FIRST-LAST"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "full: runs only with --full")
    config.addinivalue_line("markers", "downloads: runs only with --downloads or --full")
    config.addinivalue_line("markers", "published: runs only with --models")
    config.addinivalue_line("markers", "measured: needs the oracle's view of each layer")
    models = config.getoption("models")
    if models and not models.is_dir():
        raise pytest.UsageError(f"--models: {models} is not a folder")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        needs_models = item.get_closest_marker("published") or "models_dir" in item.fixturenames
        if needs_models and not config.getoption("models"):
            return False
        if "hub_dir" in item.fixturenames and not config.getoption("hub"):
            return False
        if item.get_closest_marker("downloads"):
            return config.getoption("downloads") or config.getoption("full")
        return config.getoption("full") or not item.get_closest_marker("full")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("full")


@pytest.fixture(scope="session")
def models_dir(request):
    """The --models folder. A test that uses this runs only when one is given."""
    return request.config.getoption("models").resolve()


@pytest.fixture(scope="session")
def hub_dir(request):
    """The --hub folder. A test that uses this runs only when one is given."""
    return request.config.getoption("hub").resolve()


@pytest.fixture
def serve():
    """Starts daemons, with the arguments of Daemon, that end with the test."""
    with ExitStack() as daemons:
        yield lambda *arguments, **options: daemons.enter_context(Daemon(*arguments, **options))


@pytest.fixture(scope="module")
def memory_cap(tmp_path_factory):
    """The daemons and commands that a module starts run under a cap, wherever one can be set."""
    with pytest.MonkeyPatch.context() as patch:
        if CAN_CAP:
            launcher = write_launcher(tmp_path_factory.mktemp("capped"))
            patch.setattr("tests.support.cli.NNSERVD", launcher)
            patch.setattr("tests.support.daemon.NNSERVD", launcher)
        yield
