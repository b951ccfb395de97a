"""Random graphs give ONNX Runtime's answers, optimized and not. `--seeds 17` replays one."""

from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from tests.random_graphs.generator import generate
from tests.support.agreement import assert_agrees, disagreement
from tests.support.daemon import Daemon
from tests.support.onnx_oracle import OnnxOracle

QUICK, FULL = range(300), range(20_000)
GRAPHS_PER_DAEMON = 100


def pytest_generate_tests(metafunc):
    if "seeds" in metafunc.fixturenames:
        option = metafunc.config.getoption
        seeds = option("seeds") or (FULL if option("full") else QUICK)
        batches = [
            seeds[i : i + GRAPHS_PER_DAEMON] for i in range(0, len(seeds), GRAPHS_PER_DAEMON)
        ]
        metafunc.parametrize("seeds", batches, ids=lambda batch: f"{batch[0]}-{batch[-1]}")


def faults(seeds, folder, served=lambda model: model):
    """What is wrong with the answers to each seed's graph, which is left in `folder`."""
    trials = []
    for seed in seeds:
        case = generate(seed)
        onnx.save(served(case.model), folder / f"{seed}.onnx")
        try:
            oracle = OnnxOracle(case.model.SerializeToString())
            trials += [(seed, inputs, oracle.run(inputs)) for inputs in case.requests]
        except Exception as error:
            pytest.fail(f"seed {seed}, ONNX Runtime: {error}")
    paths = {"optimized": [], "reference": ["--no-optimize"]}
    if seeds[0] // GRAPHS_PER_DAEMON % 4 == 1:
        paths["generic"] = ["--isa", "generic"]
    found = {}

    def try_path(path):
        with Daemon("--models", folder, *paths[path]) as daemon:
            for seed, inputs, expected in trials:
                try:
                    assert_agrees(daemon.infer(str(seed), inputs), expected)
                except AssertionError as error:
                    found.setdefault((seed, path), str(error))
                except OSError as error:
                    pytest.fail(f"seed {seed}, {path}: {error}")

    with ThreadPoolExecutor(len(paths)) as threads:
        list(threads.map(try_path, paths))
    return found


def test_agrees(seeds, tmp_path):
    found = faults(seeds, tmp_path)
    report = [f"seed {seed}, {path}: {fault}" for (seed, path), fault in found.items()]
    assert not found, "\n".join([f"the graphs are in {tmp_path}", *report])


def test_a_wrong_operator_is_noticed(tmp_path):
    def with_sub_for_add(model):
        wrong = onnx.ModelProto()
        wrong.CopyFrom(model)
        for node in wrong.graph.node:
            node.op_type = "Sub" if node.op_type == "Add" else node.op_type
        return wrong

    seeds = QUICK[:40]
    adding = {s for s in seeds if any(n.op_type == "Add" for n in generate(s).model.graph.node)}
    found = faults(seeds, tmp_path, with_sub_for_add)
    for path in ("optimized", "reference"):
        noticed = {seed for seed, where in found if where == path}
        assert noticed <= adding
        assert len(noticed) > 0.7 * len(adding)


def test_another_input_gives_another_answer():
    telling = 0
    for case in map(generate, QUICK[:100]):
        first, second = map(OnnxOracle(case.model.SerializeToString()).run, case.requests)
        telling += any(disagreement(first[name], second[name]) for name in first)
    assert telling >= 90


def test_a_seed_gives_one_graph():
    assert generate(1).model == generate(1).model != generate(2).model
