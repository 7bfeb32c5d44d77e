"""A training step on one image, and what the trainer does with a model between steps."""

from __future__ import annotations

import copy
import io
import re
from typing import Any, Iterator

import torch
from torch import nn

from ..checkpoints import write_checkpoint
from ..costs import kept_bytes_by_row
from ..messages import Config
from ..row_hooks import after_each_row
from ..target import describe
from ..tensors import tensors_in
from .autograd_graph import nodes_by_row, weights_in
from .faults import Fault, Untestable, first_failing_row, listed, running_row
from .trainer import loss_and_terms

# Parts of YOLOE's heads that are idle by design: the visual prompts have a training of their own.
IDLE_IN_YOLOE = ("savpe.", "proto.semseg.")
UNREPEATABLE = re.compile(r"(Adaptive(Avg|Max)Pool\dD|GridSampler\dD)Backward")


class TrainingStep:
    """A forward and a backward pass with the real loss, on a copy of a model."""

    def __init__(self, model: Any, config: Config, images: torch.Tensor) -> None:
        self.model, self.config, self.images = copy.deepcopy(model).train(), config, images
        self.without_loss: str | None = None  # why the head's outputs stood in for the loss, if they did
        self.has_gradients = False
        self._outputs: dict[int, list[torch.Tensor]] = {}
        self._nodes: dict[int, list[Any]] = {}  # where each row ends in autograd's graph

    def take(self) -> Iterator[Fault]:
        parameters = set(self.model.parameters())  # before forward() can replace any
        loss = self._forward()
        head = len(self.model.model) - 1
        ends = [self._nodes.get(row, []) for row in range(head)]
        nodes = self._nodes_by_row()
        strays = [weights_in(each) - parameters for each in nodes]
        yield from _unrepeatable(self.model, nodes[:head])
        if not loss.isfinite():
            raise self._not_finite(loss)
        entered = _watch_backward(ends)
        try:
            torch.autograd.backward(loss)
        except RuntimeError as error:
            raise Fault("backward", min(entered, default=head), describe(error)) from error
        self.has_gradients = True
        if any(strays):
            yield from self._stray_weights(strays)
        else:
            yield from self._idle_parameters()
        self.model.criterion = None  # the trainer never copies it
        yield from deep_copy(self.model)

    def _forward(self) -> torch.Tensor:
        try:
            with after_each_row(self.model.model, self._note):
                return self._loss()
        except Exception as error:
            if isinstance(error, ValueError) and "more than 1 value per channel" in str(error):
                raise Fault("batch of one", running_row(error)) from error
            if running_row(error) is None:
                raise Fault("loss", len(self.model.model) - 1, f"raises {describe(error)}") from error
            raise

    def _loss(self) -> torch.Tensor:
        try:
            return loss_and_terms(self.model, self.config, self.images)[0]
        except Untestable as reason:
            self.without_loss = str(reason)
        outputs = [each for each in tensors_in(self.model(self.images)) if each.requires_grad]
        return torch.stack([each.clamp(-10, 10).square().mean() for each in outputs]).sum()

    def _note(self, row: int, output: Any) -> None:
        self._outputs[row] = tensors_in(output)
        self._nodes[row] = [each.grad_fn for each in self._outputs[row]]

    def _nodes_by_row(self) -> list[list[Any]]:
        return nodes_by_row([self._nodes.get(row, []) for row in range(len(self.model.model))])

    def _stray_weights(self, strays: list[set[torch.Tensor]]) -> Iterator[Fault]:
        """These weights are used, but are no parameters of the model. A second pass shows whether they last."""
        self._forward()
        for row, (weights, nodes) in enumerate(zip(strays, self._nodes_by_row())):
            if weights - weights_in(nodes):
                yield Fault("made in forward", row)
            elif weights:
                yield Fault("hidden layers", row, listed(_holders(self.model.model[row], weights)) or "a plain object")

    def _not_finite(self, loss: torch.Tensor) -> Fault:
        for row, outputs in self._outputs.items():
            if not all(each.isfinite().all() for each in outputs):
                return Fault("not finite", row)
        return Fault("loss", len(self.model.model) - 1, f"is {loss.item()}")

    def _idle_parameters(self) -> Iterator[Fault]:
        # Without the loss, some parts of a sound head get no gradient.
        rows = self.model.model[:-1] if self.without_loss else self.model.model
        for row, layer in enumerate(rows):
            spared = IDLE_IN_YOLOE if hasattr(layer, "savpe") else ()
            named = [(name, each) for name, each in layer.named_parameters() if not name.startswith(spared)]
            if idle := [name for name, each in named if each.requires_grad and each.grad is None]:
                yield Fault("no gradient", row, listed(idle))
            if frozen := [name for name, each in named if not each.requires_grad and "dfl" not in name]:
                yield Fault("frozen", row, listed(frozen))


def deep_copy(model: Any) -> Iterator[Fault]:
    try:
        copy.deepcopy(model)
    except Exception as error:
        yield Fault("deep copy", first_failing_row(model, copy.deepcopy), describe(error))


def saving(model: Any, path: str) -> Iterator[Fault]:
    model = copy.deepcopy(model).half()
    try:
        write_checkpoint(model, path)
    except Exception as error:
        yield Fault("save", first_failing_row(model, lambda layer: torch.save(layer, io.BytesIO())), describe(error))


def empty_parameters(model: Any) -> Iterator[Fault]:
    for row, layer in enumerate(model.model):
        if empty := [name for name, each in layer.named_parameters() if not each.numel()]:
            yield Fault("no channels", row, listed(empty))


def quadratic_bytes(model: Any, size: int) -> list[float]:
    """Return the part of each row's training memory, for one image, that grows with the square of its area."""
    spare = copy.deepcopy(model)
    small, large = (kept_bytes_by_row(spare, side) for side in (128, 256))
    if not small or not large:
        raise Untestable(f"torch {torch.__version__} cannot report what autograd keeps")
    # With four times the area, the linear part is 4 times as large and the quadratic part 16 times.
    return [max(more - 4 * less, 0) / 12 * (size / 128) ** 4 for less, more in zip(small, large)]


def _holders(layer: nn.Module, weights: set[torch.Tensor]) -> list[str]:
    """Name the plain attributes inside a row that hold some of these weights."""

    def holds(value: Any) -> bool:
        if isinstance(value, nn.Module):
            return not weights.isdisjoint(value.parameters())
        if isinstance(value, (dict, list, tuple, set)):
            return any(map(holds, value.values() if isinstance(value, dict) else value))
        return isinstance(value, torch.Tensor) and value in weights

    return [
        f"{type(part).__name__}.{name}" for part in layer.modules() for name, each in vars(part).items() if holds(each)
    ]


def _unrepeatable(model: Any, nodes: list[list[Any]]) -> Iterator[Fault]:
    for row, own in enumerate(nodes):
        operators = {type(node).__name__ for node in own}
        found = sorted(match[1] for match in map(UNREPEATABLE.match, operators) if match)
        if any(getattr(layer, "repeatable_on_cuda", False) for layer in model.model[row].modules()):
            continue  # it takes another path there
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
