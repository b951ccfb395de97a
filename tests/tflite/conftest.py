import pytest

from tests.support.paths import KERNEL_SETS, ExecutionPath


@pytest.fixture
def daemons(tmp_path, serve):
    """Serves models by name: a daemon for each set of kernels."""

    def start(**models):
        for name, model in models.items():
            (tmp_path / f"{name}.tflite").write_bytes(bytes(model))
        paths = [ExecutionPath(kernels, 1) for kernels in KERNEL_SETS]
        return [serve("--models", tmp_path, *path.flags) for path in paths]

    return start
