"""The TFLite oracle, in a process of its own: TensorFlow needs another environment."""

import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.support.tensors import Tensors


@cache
def _server() -> subprocess.Popen[bytes]:
    command = [os.environ["TFLITE_PYTHON"], "-m", __name__]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


class TfliteReference:
    """Each run starts from the initial state."""

    def __init__(self, path: Path, micro: bool = False) -> None:
        self._model = (path, micro)

    def run(self, inputs: Tensors) -> Tensors:
        server = _server()
        assert server.stdin and server.stdout
        pickle.dump((*self._model, dict(inputs)), server.stdin)
        server.stdin.flush()
        outputs: Tensors = pickle.load(server.stdout)
        return outputs


def _serve() -> None:
    from tests.support.tflite_oracle import Micro, Oracle

    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        path, micro, inputs = pickle.load(sys.stdin.buffer)
        pickle.dump((Micro if micro else Oracle)(path).run(inputs), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
