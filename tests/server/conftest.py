import pytest

from tests.server import models
from tests.support.credentials import write_certificate
from tests.support.daemon import Daemon


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """A folder with one model of each kind."""
    root = tmp_path_factory.mktemp("zoo")
    for write in (models.dense, models.pair, models.square, models.unsupported, models.corrupt):
        write(root / write.__name__)
    return root


@pytest.fixture(scope="session")
def slow(tmp_path_factory):
    return models.slow(tmp_path_factory.mktemp("models") / "slow")


@pytest.fixture(scope="session")
def daemon(zoo):
    """Serves the zoo, for tests that depend on no counter and no setting."""
    with Daemon("--models", zoo, "--threads", 2) as shared:
        yield shared


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(params=["http", "https"])
def serve_either(request, serve, certificate):
    """`serve`, in a test that runs once without TLS and once with it."""
    if request.param == "http":
        return serve
    return lambda *arguments: serve(*arguments, *certificate.flags, tls=certificate.trust())
