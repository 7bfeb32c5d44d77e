"""Find out how a layer's weights must be reordered when some of its channels come in another order.

Nothing here knows a block's layout. The layer runs twice: as it was trained, and with the channels moved. A part that
sees its own input in another order the second time must read it in that order.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple

import torch
from torch import nn

from ..tensors import map_tensors, tensors_in
from .orders import Order, order_between, reordered, same

ADJUSTABLE = (nn.Conv2d, nn.ConvTranspose2d, nn.BatchNorm2d)
Arguments = Tuple[Any, ...]
# New parts whose values say nothing yet. Each is run as if it only handed on its input, shuffled if it has an order.
StandIns = Dict[nn.Module, Optional[Order]]


class Stuck(Exception):
    """No reordering of its weights can help this part."""

    def __init__(self, part: nn.Module) -> None:
        self.tensors = {id(tensor) for tensor in part.state_dict(keep_vars=True).values()}


@dataclass
class Adjustment:
    reads: dict[nn.Module, Order] = field(default_factory=dict)  # the parts that must read in another order
    writes: dict[nn.Module, Order] = field(default_factory=dict)  # and those that must write in one
    stuck: list[nn.Module] = field(default_factory=list)  # those that no reordering of weights can help
    order: Order | None = None  # of the layer's output

    def apply(self) -> None:
        for part, order in self.reads.items():
            reorder(part.state_dict()["weight"], order, axis=0 if isinstance(part, nn.ConvTranspose2d) else 1)
        for part, order in self.writes.items():
            for tensor in part.state_dict().values():
                if tensor.dim():  # a batch norm also counts its batches
                    reorder(tensor, order)


class Call(NamedTuple):
    part: nn.Module
    input: torch.Tensor
    output: Any


class Trace:
    """What each part of a layer takes and gives in one run."""

    def __init__(self, layer: nn.Module, trained: set[nn.Module], arguments: Arguments, stand_ins: StandIns) -> None:
        self.layer, self.trained = layer, trained
        self.parts = _parts_of(layer, layer, stand_ins)
        self.calls: list[Call] = []

        def record(part: nn.Module, inputs: Arguments, output: Any) -> Any:
            if part in stand_ins:
                output = reordered(inputs[0], stand_ins[part])
            self.calls.append(Call(part, tensors_in(inputs)[0].clone(), map_tensors(torch.clone, output)))
            return output

        self.output = self._run(arguments, record)

    def writers(self, channels: int, before: nn.Module | None = None) -> list[nn.Module]:
        """Return the plain convolutions that write so many channels before some part runs, the last one first."""
        found: list[nn.Module] = []
        for part, _, _ in self.calls:
            if part is before:
                break
            is_plain = isinstance(part, nn.Conv2d) and part.groups == 1
            if is_plain and part in self.trained and part.out_channels == channels:
                found.insert(0, part)
        return found

    def follow(self, arguments: Arguments, stand_ins: StandIns, writes: dict[nn.Module, Order]) -> Adjustment:
        """Run again with channels moved, and return what else must change if some parts write in a new order."""
        found = Adjustment(writes=dict(writes))
        calls = iter(self.calls)

        def replay(part: Any, inputs: Arguments, _: Any) -> Any:
            """Note what the part needs, and return what it will give once it is adjusted."""
            call = next(calls)
            if part in stand_ins:
                return reordered(inputs[0], stand_ins[part])
            features = tensors_in(inputs)[0]
            if part in self.trained and not same(features, call.input):
                order = order_between(features, call.input) if isinstance(part, ADJUSTABLE) else None
                if order is not None and _is_channelwise(part):
                    found.writes[part] = order
                elif order is not None and part.groups == 1:
                    found.reads[part] = order
                else:
                    found.stuck.append(part)
            return reordered(map_tensors(torch.clone, call.output), found.writes.get(part))

        output = self._run(arguments, replay)
        if isinstance(output, torch.Tensor) and not same(output, self.output):
            found.order = order_between(output, self.output)
            if found.order is None:
                found.stuck.append(self.layer)
        return found

    def _run(self, arguments: Arguments, hook: Callable[[nn.Module, Arguments, Any], Any]) -> Any:
        hooks = [part.register_forward_hook(hook) for part in self.parts]
        try:
            return self.layer(*map_tensors(torch.clone, arguments))
        except Exception as error:  # its parts take no tensors, or their sequence depends on the values
            raise Stuck(self.layer) from error
        finally:
            for each in hooks:
                each.remove()


def reorder(tensor: torch.Tensor, order: Order, axis: int = 0) -> None:
    tensor.copy_(tensor.index_select(axis, order))


def _parts_of(module: nn.Module, layer: nn.Module, stand_ins: StandIns) -> set[nn.Module]:
    """Return the stand-ins, and the outermost modules that hold weights themselves."""
    holds_weights = module is not layer and bool(list(module.parameters(recurse=False)))
    if module in stand_ins or holds_weights or isinstance(module, ADJUSTABLE):
        return {module}
    return {part for child in module.children() for part in _parts_of(child, layer, stand_ins)}


def _is_channelwise(part: Any) -> bool:
    return isinstance(part, nn.BatchNorm2d) or 1 < part.groups == part.in_channels == part.out_channels
