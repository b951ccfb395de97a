"""Networks of image steps, and requests to them."""

import base64
import json

DECODE = ("decode_image", {})


def write(folder, *steps):
    """A chain from `x0` on. A step is a type and its attributes, or a model's name."""
    ops = [
        ({"model": step} if isinstance(step, str) else {"type": step[0], "attributes": step[1]})
        | {"inputs": [f"x{i}"], "outputs": [f"x{i + 1}"]}
        for i, step in enumerate(steps)
    ]
    folder.mkdir(exist_ok=True)
    (folder / "net.json").write_text(json.dumps({"version": 1, "ops": ops}))
    return folder


def json_body(file, name="x0"):
    data = [base64.b64encode(file).decode()]
    return {"inputs": [{"name": name, "datatype": "BYTES", "shape": [1], "data": data}]}


def post(daemon, name, file):
    return daemon.post(f"/v2/models/{name}/infer", file)


def answer(daemon, name, file):
    (output,) = post(daemon, name, file).outputs().values()
    return output
