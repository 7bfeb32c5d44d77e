"""Adjust a layer whose input channels arrive in another order.

Nothing here knows a block's layout. The layer runs on an input and on its reordered copy, and each part that then
sees its own input reordered is adjusted. An order `p` means that channel k now holds what channel p[k] held.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Sequence

import torch
from torch import nn

from ..tensors import map_tensors

Order = torch.Tensor
PARTS = (nn.Conv2d, nn.ConvTranspose2d, nn.BatchNorm2d)


@dataclass
class Adjustment:
    inputs: dict[Any, Order] = field(default_factory=dict)
    outputs: dict[nn.Module, Order] = field(default_factory=dict)
    stuck: list[str] = field(default_factory=list)  # the parts that no reordering of weights can help
    order: Order | None = None  # of the layer's output


def interleaved(width: int) -> Order:
    return torch.arange(width).view(2, -1).t().flatten()


def adjust_reader(layer: Any, arguments: tuple[Any, ...], orders: Sequence[Order | None], is_head: bool) -> Adjustment:
    """Reorder a layer's weights for its reordered inputs, and return what came of it."""
    plain = map_tensors(torch.randn_like, arguments)
    maps = plain[0] if isinstance(plain[0], list) else [plain[0]]
    moved = [each if order is None else each[:, order] for each, order in zip(maps, orders)] + maps[len(orders) :]
    trace = Trace(layer, plain, is_head)
    reordered = (moved if isinstance(plain[0], list) else moved[0], *plain[1:])
    found = trace.follow(reordered)
    if found.stuck and not is_head and orders[0] is not None:
        # Behind a shortcut, the last convolution must write in the input's order, which the output then keeps.
        gains = [each for each in layer.parameters(recurse=False) if each.shape == orders[0].shape]
        _reorder(gains, orders[0])
        second = trace.follow(reordered, trace.last_writer(len(orders[0])), orders[0])
        if second.stuck:
            _reorder(gains, orders[0].argsort())
        else:
            found = second
    for part, order in found.inputs.items():
        _reorder([part.weight], order, 0 if isinstance(part, nn.ConvTranspose2d) else 1)
    _reorder_outputs(found.outputs)
    return found


def reorder_output(module: nn.Module, undo: bool) -> bool:
    """Make a module write its channels interleaved or, with `undo`, so that interleaving restores them."""
    parts = [part for part in module.modules() if isinstance(part, PARTS)]
    if not parts or not isinstance(parts[0], nn.Conv2d):
        return False
    features = torch.randn(1, parts[0].in_channels, 8, 8)
    before = module(features)
    order = interleaved(before.shape[1]).argsort() if undo else interleaved(before.shape[1])
    last = max((index for index, part in enumerate(parts) if not _is_channelwise(part)), default=0)
    for writers in (parts[last:], parts):  # a chain ends in one convolution; RepConv adds up several
        if all(len(part.weight) == len(order) for part in writers):
            _reorder_outputs(dict.fromkeys(writers, order))
            if _same(module(features), before[:, order]):
                return True
            _reorder_outputs(dict.fromkeys(writers, order.argsort()))
    return False


class Trace:
    """What each convolution and batch norm of a layer takes and gives on one input."""

    def __init__(self, layer: Any, arguments: tuple[Any, ...], is_head: bool) -> None:
        self.layer, self.is_head = layer, is_head
        self.names = {part: name for name, part in layer.named_modules() if _holds_weights(part)}
        self.calls: list[tuple[nn.Module, torch.Tensor, Any]] = []
        self.output = self._run(arguments, self._record)

    def last_writer(self, width: int) -> nn.Module | None:
        dense = [part for part, _, _ in self.calls if isinstance(part, nn.Conv2d) and part.groups == 1]
        return next((part for part in reversed(dense) if part.out_channels == width), None)

    def follow(self, arguments: Any, writer: Any = None, written: Order | None = None) -> Adjustment:
        found, calls = Adjustment(), iter(self.calls)

        def replay(part: Any, inputs: tuple[Any, ...], _: Any) -> Any:
            """Note what the part needs, and return what it will give once it is adjusted."""
            _, expected, output = next(calls)
            if not _same(inputs[0], expected):
                order = _order_between(inputs[0], expected) if isinstance(part, PARTS) else None
                if order is not None and _is_channelwise(part):
                    found.outputs[part] = order
                elif order is not None and part.groups == 1:
                    found.inputs[part] = order
                else:
                    found.stuck.append(self.names[part])
            if written is not None and part is writer:
                found.outputs[part] = written
            return output[:, found.outputs[part]] if part in found.outputs else map_tensors(torch.clone, output)

        output = self._run(arguments, replay)
        if not self.is_head and isinstance(output, torch.Tensor) and not _same(output, self.output):
            found.order = _order_between(output, self.output)
            found.stuck += ["its output"] if found.order is None else []
        return found

    def _record(self, part: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        self.calls.append((part, inputs[0].clone(), map_tensors(torch.clone, output)))

    def _run(self, arguments: tuple[Any, ...], hook: Any) -> Any:
        hooks = [part.register_forward_hook(hook) for part in self.names]
        try:
            return self.layer(*map_tensors(torch.clone, arguments))
        finally:
            for each in hooks:
                each.remove()


def _holds_weights(part: nn.Module) -> bool:
    return not list(part.children()) and bool(list(part.parameters()))


def _is_channelwise(part: Any) -> bool:
    return isinstance(part, nn.BatchNorm2d) or 1 < part.groups == part.in_channels == part.out_channels


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and bool((first - second).abs().max() <= 1e-5 * second.abs().max())


def _order_between(found: torch.Tensor, expected: torch.Tensor) -> Order | None:
    """Return the order that turns the expected map into the one found, if there is one."""
    weights = torch.rand(expected[:, :1].shape, dtype=torch.float64)
    mine, its = ((each * weights).transpose(0, 1).flatten(1).sum(1) for each in (found, expected))
    order = its.argsort()[mine.argsort().argsort()]
    return order if _same(found, expected[:, order]) else None


def _reorder_outputs(orders: dict[nn.Module, Order]) -> None:
    for part, order in orders.items():
        _reorder([each for each in part.state_dict().values() if each.dim()], order)


def _reorder(tensors: Sequence[torch.Tensor], order: Order, dimension: int = 0) -> None:
    for tensor in tensors:
        tensor.copy_(tensor.index_select(dimension, order))
