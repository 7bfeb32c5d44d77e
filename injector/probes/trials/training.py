"""A training step on one image, and what the trainer does with a model between steps."""

from __future__ import annotations

import copy
import io
import re
from typing import Any, Iterator

import torch

from ..checkpoints import write_checkpoint
from ..costs import kept_bytes_by_row
from ..target import describe
from ..tensors import tensors_in
from .bench import Bench
from .faults import Fault, Untestable, first_failing_row, running_row

# Parts of stock heads that only the loss, a prompt or a labelled batch reaches.
REACHED_OTHERWISE = ("flow_model.", "savpe.", "reprta.", "proto.semseg.", "denoising_class_embed.")
UNREPEATABLE = re.compile(r"(Adaptive(Avg|Max)Pool\dD|GridSampler\dD)Backward")


def training_step(bench: Bench) -> Iterator[Fault]:
    model = copy.deepcopy(bench.model).train()
    ends: list[list[Any]] = []
    for layer in model.model[:-1]:
        layer.register_forward_hook(lambda _, __, output: ends.append([each.grad_fn for each in tensors_in(output)]))
    try:
        outputs = [each for each in tensors_in(model(bench.images)) if each.requires_grad]
    except ValueError as error:
        if "more than 1" not in str(error):
            raise
        raise Fault("batch of one", running_row(error)) from error
    yield from _unrepeatable(model, ends)
    running = _watch_backward(ends)
    try:
        # The head's raw outputs stand in for the loss, which would need labels for each task.
        torch.autograd.backward([each.clamp(-10, 10).square().mean() for each in outputs])
    except RuntimeError as error:
        raise Fault("backward", min(running, default=len(ends)), describe(error)) from error
    for row, layer in enumerate(model.model):
        named = [(name, each) for name, each in layer.named_parameters() if not name.startswith(REACHED_OTHERWISE)]
        if idle := [name for name, each in named if each.requires_grad and each.grad is None]:
            yield Fault("no gradient", row, _listed(idle))
        if frozen := [name for name, each in named if not each.requires_grad and "dfl" not in name]:
            yield Fault("frozen", row, _listed(frozen))
    yield from deep_copy(model)


def deep_copy(model: Any) -> Iterator[Fault]:
    try:
        copy.deepcopy(model)
    except Exception as error:
        yield Fault("deep copy", first_failing_row(model, copy.deepcopy), describe(error).partition(". ")[0])


def saving(bench: Bench, path: str) -> Iterator[Fault]:
    model = copy.deepcopy(bench.model).half()
    try:
        write_checkpoint(model, path)
    except Exception as error:
        yield Fault("save", first_failing_row(model, lambda layer: torch.save(layer, io.BytesIO())), describe(error))


def empty_parameters(model: Any) -> Iterator[Fault]:
    for row, layer in enumerate(model.model):
        if empty := [name for name, each in layer.named_parameters() if not each.numel()]:
            yield Fault("no channels", row, _listed(empty))


def quadratic_bytes(model: Any, size: int) -> list[float]:
    """Return the part of each row's training memory, for one image, that grows with the square of its area."""
    spare = copy.deepcopy(model)
    small, large = (kept_bytes_by_row(spare, side) for side in (128, 256))
    if not small or not large:
        raise Untestable(f"torch {torch.__version__} cannot report what autograd keeps")
    # With four times the area, the linear part is 4 times as large and the quadratic part 16 times.
    return [max(more - 4 * less, 0) / 12 * (size / 128) ** 4 for less, more in zip(small, large)]


def _unrepeatable(model: Any, ends: list[list[Any]]) -> Iterator[Fault]:
    seen = set()
    for row, pending in enumerate(map(list, ends)):
        operators = set()
        while pending:
            node = pending.pop()
            if node is not None and node not in seen:
                seen.add(node)
                operators.add(type(node).__name__)
                pending += [earlier for earlier, _ in node.next_functions]
        found = sorted(match[1] for match in map(UNREPEATABLE.match, operators) if match)
        if found and type(model.model[row]).__name__ != "ImagePoolingAttn":  # that one is YOLO-World's own
            yield Fault("not repeatable", row, found[0])


def _watch_backward(ends: list[list[Any]]) -> list[int]:
    """Return a list of the rows that the backward pass has entered so far."""
    entered: list[int] = []
    for row, nodes in enumerate(ends):
        for node in filter(None, nodes):
            watch = getattr(node, "register_prehook", node.register_hook)  # the former came with torch 1.13
            watch(lambda *_, row=row: entered.append(row))
    return entered


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
