"""The operator cases in both forms of program, exported control flow, and the demo."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fuzz.seeds.parts import model_input
from tests.paddle.case import Model
from tests.paddle.exported import FUNCTIONS
from tests.paddle.test_exports import EXPORTS, input_spec
from tests.paddle.test_lowerings import CASES, PIR_CASES
from tests.support import paddle_export
from tests.support.cli import DEMO
from tests.support.legacy_paddle import paddle

SOURCES = ["engine/formats/paddle/*.c"]


def without_call_stacks(program):
    """The exporter's are most of a file."""
    message = paddle.base.proto.framework_pb2.ProgramDesc.FromString(program)
    for op in (op for block in message.blocks for op in block.ops):
        for attribute in [each for each in op.attrs if each.name.startswith("op_")]:
            op.attrs.remove(attribute)
    return message.SerializePartialToString()


def saved_in(folder, program_pattern, tidy=bytes):
    (program,) = folder.glob(program_pattern)
    parameters = b"".join(file.read_bytes() for file in folder.glob("*.pdiparams"))
    return model_input(tidy(program.read_bytes()), parameters)


def seeds():
    yield saved_in(DEMO, "*.pdmodel")
    with TemporaryDirectory() as scratch:
        for name, case in CASES.items():
            program = Model(case).program
            folder = program.save(Path(scratch, name))
            yield saved_in(folder, "*.pdmodel")
            if name in PIR_CASES:
                paddle_export.translate_to_pir(program.encode(), folder / "model.json")
                yield saved_in(folder, "*.json")
        for name, (function, pir) in EXPORTS.items():
            with paddle_export.building(pir):
                specs = [input_spec(*named) for named in FUNCTIONS[function][0].items()]
                folder = paddle_export.save(function, specs, Path(scratch, "exports", name))
            yield (
                saved_in(folder, "*.json")
                if pir
                else saved_in(folder, "*.pdmodel", without_call_stacks)
            )
