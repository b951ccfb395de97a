"""Serves an ONNX model with PyTriton around ONNX Runtime. It runs in an environment of its own."""

import argparse
import signal
from typing import Any

import numpy as np
import onnxruntime
from pytriton.model_config import DynamicBatcher, ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("file", help="with one FP32 input and output, and a batch of 1")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--batch", type=int, default=0, help="requests that Python gets at once")
    given = parser.parse_args()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(given.file, options, ["CPUExecutionProvider"])
    (source,), (result,) = session.get_inputs(), session.get_outputs()

    def infer(requests: list[Any]) -> list[dict[str, Any]]:
        return [{result.name: session.run(None, request.data)[0]} for request in requests]

    def describe(value: Any) -> list[Any]:
        shape = value.shape[1:] if given.batch else value.shape
        return [Tensor(name=value.name, dtype=np.float32, shape=tuple(shape))]

    batching = ModelConfig(
        batching=given.batch > 0,
        max_batch_size=given.batch,
        batcher=DynamicBatcher(max_queue_delay_microseconds=10_000),
    )
    listening = TritonConfig(
        http_address="127.0.0.1",
        http_port=given.port,
        http_thread_count=1,
        allow_grpc=False,
        allow_metrics=False,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # it cleans up only after Ctrl-C
    with Triton(config=listening) as triton:
        triton.bind(given.name, infer, describe(source), describe(result), config=batching)
        triton.serve()


if __name__ == "__main__":
    main()
