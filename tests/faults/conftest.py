import pytest

from tests.faults.control import FAULTY, Control
from tests.faults.sweeps import EVERY_ALLOCATION
from tests.support import cli

# The allocator's own calls, and those of the function that called it.
EVERY_PLACE = 5


@pytest.fixture
def control(tmp_path_factory, monkeypatch, full):
    """Commands and daemons are nnservd-faulty, and need this one's `env`."""
    if cli.EMULATOR:
        pytest.skip("a process for each allocation is too slow under emulation")
    monkeypatch.setattr("tests.support.cli.NNSERVD", FAULTY)
    monkeypatch.setattr("tests.support.daemon.NNSERVD", FAULTY)
    return Control(tmp_path_factory.mktemp("control"), EVERY_ALLOCATION if full else EVERY_PLACE)
