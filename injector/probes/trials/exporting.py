"""Export to ONNX, and compare each row's output in onnxruntime with torch's."""

from __future__ import annotations

import contextlib
import inspect
import io
from typing import Any, Iterator

import onnxruntime
import torch
from torch import nn

from ..models import fused_copy
from ..target import describe
from ..tensors import map_tensors, tensors_in
from .bench import Bench, Outputs, differing_rows, features, feeding
from .faults import Fault, first_failing_row
from .inference import TOLERANCE, for_export

OPSET = 17 if tuple(map(int, torch.__version__.split(".")[:2])) >= (1, 13) else 13


class RowByRow(nn.Module):
    """A model whose every row reads inputs of its own and writes an output of its own."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.keys: list[tuple[int, str]] = []

    def forward(self, images: torch.Tensor, *inputs: torch.Tensor) -> list[torch.Tensor]:
        pending = iter(inputs)
        with feeding(self.model, lambda like: next(pending).clone()) as outputs:
            predictions = tensors_in(self.model(images))[0]
        self.keys = list(outputs)
        return [*outputs.values(), predictions]


def onnx(bench: Bench) -> Iterator[Fault]:
    model = for_export(fused_copy(bench.model)).requires_grad_(False)
    maps: list[torch.Tensor] = []

    def note(fed: torch.Tensor) -> torch.Tensor:
        maps.append(fed)
        return fed

    bench.run(model, 0, note)
    whole = RowByRow(model).eval()
    try:
        session = _session(whole, [bench.images, *maps])
    except Exception as error:
        raise Fault("onnx export", _unexportable_row(model, bench.images), describe(error)) from error

    def inputs(seed: int) -> list[torch.Tensor]:
        generator = torch.Generator().manual_seed(seed)
        return [bench.images, *(features(like, generator) for like in maps)]

    def by_row(outputs: list[torch.Tensor]) -> Outputs:
        # Sorted, since near ties may rank predictions either way.
        predictions = outputs[-1].float().flatten().sort()[0]
        return {**dict(zip(whole.keys, outputs)), (len(model.model) - 1, ""): predictions}

    def in_runtime(seed: int) -> Outputs:
        given = inputs(seed)
        fed = {each.name: given[int(each.name[1:])].numpy() for each in session.get_inputs()}
        return by_row([torch.from_numpy(each) for each in session.run(None, fed)])

    for row in differing_rows(lambda seed: by_row(whole(*inputs(seed))), in_runtime, TOLERANCE):
        yield Fault("onnx values", row)


def _session(module: nn.Module, inputs: list[Any]) -> Any:
    # ultralytics exports by tracing, which newer releases of torch do only when asked.
    tracing: Any = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    file: Any = io.BytesIO()
    names = [f"x{index}" for index in range(len(tensors_in(inputs)))]
    torch.onnx.export(module, tuple(inputs), file, opset_version=OPSET, input_names=names, **tracing)
    return onnxruntime.InferenceSession(file.getvalue(), providers=["CPUExecutionProvider"])


def _unexportable_row(model: Any, images: torch.Tensor) -> int | None:
    calls: dict[nn.Module, Any] = {}

    def note(layer: nn.Module, inputs: Any) -> None:
        calls[layer] = map_tensors(torch.clone, list(inputs))

    with contextlib.ExitStack() as hooks:
        for layer in model.model:
            hooks.callback(layer.register_forward_pre_hook(note).remove)
        model(images)
    return first_failing_row(model, lambda layer: _session(layer, calls[layer]))
