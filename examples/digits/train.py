"""Trains the demo's digit classifier, and writes it and its sample requests beside this file."""

import json
import os
from pathlib import Path
from typing import Any

# Paddle 3 writes .pdmodel files only with this flag, which it reads on import.
os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112

import numpy as np
import paddle
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

FOLDER = Path(__file__).parent
SEED = 1
EPOCHS = 20
BATCH_SIZE = 32
BRIGHTEST_PIXEL = 16
SAMPLE_DIGITS = {"seven.json": [7], "batch.json": [3, 1, 4]}

Images = NDArray[np.float32]
Labels = NDArray[np.int64]


def classify(image: Any) -> Any:
    """The logits of the ten digits."""
    network = paddle.nn.Sequential(
        paddle.nn.Conv2D(1, 16, kernel_size=3, padding=1, bias_attr=False),
        paddle.nn.BatchNorm2D(16),
        paddle.nn.ReLU(),
        paddle.nn.Conv2D(16, 32, kernel_size=3, padding=1, bias_attr=False),
        paddle.nn.BatchNorm2D(32),
        paddle.nn.ReLU(),
        paddle.nn.MaxPool2D(2),
        paddle.nn.Flatten(),
        paddle.nn.Linear(32 * 4 * 4, 10),
    )
    return network(paddle.scale(image, 1 / BRIGHTEST_PIXEL))


def train(executor: Any, logits: Any, images: Images, labels: Labels) -> None:
    label = paddle.static.data("label", [-1], "int64")
    paddle.optimizer.Adam(1e-3).minimize(paddle.nn.functional.cross_entropy(logits, label))
    executor.run(paddle.static.default_startup_program())
    random = np.random.default_rng(SEED)
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(images)), len(images) // BATCH_SIZE):
            executor.run(feed={"image": images[batch], "label": labels[batch]})


def remove_tracebacks(model_file: Path) -> None:
    """Paddle stores with each operator the Python stack that made it, paths and all."""
    program = paddle.base.core.ProgramDesc(model_file.read_bytes())
    block = program.block(0)
    for index in range(block.op_size()):
        block.op(index).remove_attr("op_callstack")
    model_file.write_bytes(program.serialize_to_string())


def most_typical(images: Images) -> Images:
    distances = np.square(images - images.mean(axis=0)).sum(axis=(1, 2, 3))
    return np.asarray(images[distances.argmin()])


def format_request(images: Images) -> str:
    """An infer body with a row of pixels on each line, so that the digits show in the text."""
    pictures = [
        ",\n".join("  " + ", ".join(f"{pixel:2.0f}" for pixel in row) for row in image[0])
        for image in images
    ]
    head = f'"name": "image", "datatype": "FP32", "shape": {json.dumps(images.shape)}'
    return '{"inputs": [{' + head + ', "data": [\n' + ",\n\n".join(pictures) + "\n]}]}\n"


def main() -> None:
    digits = load_digits()
    images, held_images, labels, held_labels = train_test_split(
        digits.images[:, np.newaxis].astype(np.float32),
        digits.target,
        test_size=0.2,
        random_state=SEED,
        stratify=digits.target,
    )

    paddle.enable_static()
    paddle.seed(SEED)
    executor = paddle.static.Executor(paddle.CPUPlace())
    image = paddle.static.data("image", [-1, 1, 8, 8], "float32")
    logits = classify(image)

    inference = paddle.static.default_main_program().clone(for_test=True)
    block = inference.global_block()
    probabilities = block.create_var(name="probabilities", dtype="float32")
    block.append_op(type="softmax", inputs={"X": logits.name}, outputs={"Out": probabilities})

    train(executor, logits, images, labels)

    (scores,) = executor.run(inference, feed={"image": held_images}, fetch_list=[probabilities])
    right = (scores.argmax(axis=1) == held_labels).sum()
    print(f"{right} of {len(held_labels)} held-out images are classified correctly")

    paddle.static.save_inference_model(
        str(FOLDER / "digits"), [image], [probabilities], executor, program=inference
    )
    remove_tracebacks(FOLDER / "digits.pdmodel")
    for name, wanted in SAMPLE_DIGITS.items():
        samples = [most_typical(held_images[held_labels == digit]) for digit in wanted]
        (FOLDER / name).write_text(format_request(np.stack(samples)))


if __name__ == "__main__":
    main()
