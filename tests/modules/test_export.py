"""Trace at one size, as ultralytics' exporter does, and run at others."""

import io

import onnxruntime
import openvino
import pytest
import torch
from torch import nn

from tests.modules.side_by_side import SideBySide
from tests.modules.support import ROWS, error, every_class
from tests.support.subjects import build, fuse, noise, scramble, tensors
from tests.support.wide import wide
from yoloinject.catalogue.entries import find_entry

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore::torch.jit.TracerWarning",
    "ignore:`torch.jit.trace:FutureWarning",
    "ignore:Constant folding",
)

TRACED = (1, 24, 8, 12)
OTHERS = ((1, 24, 8, 12), (3, 24, 13, 21), (2, 24, 10, 3), (1, 24, 1, 1))


class Row(nn.Module):
    """Give a layer that reads a list one graph input for each item."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, *inputs):
        return self.layer(list(inputs) if len(inputs) > 1 else inputs[0])


def through_onnx(module, x, opset, dynamic):
    names = [f"x{i}" for i in range(len(tensors(x)))]
    axes = {name: {0: "b", 2: f"{name}_h", 3: f"{name}_w"} for name in names} if dynamic else None
    file = io.BytesIO()
    torch.onnx.export(
        Row(module).eval(),
        (*tensors(x),),
        file,
        input_names=names,
        dynamic_axes=axes,
        opset_version=opset,
        dynamo=False,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])

    def run(x):
        feed = {name: tensor.numpy() for name, tensor in zip(names, tensors(x), strict=True)}
        return torch.from_numpy(session.run(None, feed)[0])

    return run


@every_class
def test_onnx_at_a_fixed_size_and_the_lowest_opset(key, row):
    module, x = fuse(scramble(build(key, row, 24)).eval()), noise(row, 2, 24, 9, 12)
    exported = through_onnx(module, x, find_entry(key).manifest.min_opset or 12, dynamic=False)
    assert error(exported(x), module(x)) < 1e-4


@every_class
@pytest.mark.parametrize("traced", [TRACED, wide((2, 24, 1, 1))], ids=["8x12", "1x1"])
@pytest.mark.wide
def test_onnx_with_dynamic_batch_and_size(key, row, traced):
    module = fuse(scramble(build(key, row, 24)).eval())
    exported = through_onnx(module, noise(row, *traced), 18, dynamic=True)
    for size in OTHERS:
        x = noise(row, *size)
        assert error(exported(x), module(x)) < 1e-4, size


@every_class
@pytest.mark.wide
def test_torchscript(key, row):
    module = fuse(scramble(build(key, row, 24)).eval())
    exported = torch.jit.trace(Row(module), (*tensors(noise(row, *TRACED)),), check_trace=False)
    x = noise(row, 3, 24, 13, 21)
    assert error(exported(*tensors(x)), module(x)) < 1e-4


@pytest.mark.parametrize("start", [0, *map(wide, range(8, len(ROWS), 8))])
def test_openvino(start):
    rows = ROWS[start : start + 8]
    cases = [(build(key, row, 24), noise(row, *TRACED)) for key, row in rows]
    model = SideBySide(cases).eval().requires_grad_(False)
    inputs = tuple(each for _, x in cases for each in tensors(x))
    traced = torch.jit.trace(model, inputs, check_trace=False)
    converted = openvino.convert_model(traced, input=[each.shape for each in inputs], example_input=inputs)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    inputs = [torch.randn_like(each) for each in inputs]
    outputs = openvino.compile_model(converted, "CPU", settings)([each.numpy() for each in inputs]).to_tuple()
    for (_, row), output, expected in zip(rows, outputs, model(*inputs), strict=True):
        assert error(torch.tensor(output), expected) < 1e-4, row.name


@pytest.mark.parametrize(
    ("key", "options"),
    [
        ("biformer", {"n_win": 2}),
        ("dcnv4", {"g": 4, "s": 1}),
        ("cra", {"pool_ratio": 4}),
        ("dysample", {"style": "pl", "dyscope": True}),
        ("wtconv", {"levels": 3}),
        ("odconv", {"g": 4, "kernel_num": 1}),
        ("odconv", {"k": 1, "s": 1}),
        ("asff", {"level": 0}),
        ("asff", {"level": 2}),
        ("pconv", {"n_div": 1}),
    ],
    ids=str,
)
def test_onnx_with_options_that_change_the_graph(key, options):
    row = find_entry(key).manifest.classes[0]
    module = scramble(build(key, row, 24, **options)).eval()
    exported = through_onnx(module, noise(row, *TRACED), 18, dynamic=True)
    for size in OTHERS:
        x = noise(row, *size)
        assert error(exported(x), module(x)) < 1e-4, size
