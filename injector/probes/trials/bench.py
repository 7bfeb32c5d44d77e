"""Compare two forms of a model row by row.

With fresh weights a signal dies out long before the head, so that any two models seem to agree. Here each row is fed
its own seeded features instead of its predecessor's output, and the batch norms hold those features' statistics.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Dict, Iterator, Tuple

import torch
from torch import nn

from ..models import input_channels
from ..tensors import map_tensors

Outputs = Dict[Tuple[int, str], torch.Tensor]  # by row and, within the head, by branch
Feed = Callable[[torch.Tensor], torch.Tensor]
SEEDS = (1, 2, 3)
SMALLEST_VARIANCE = 0.05  # a batch norm on a pooled map sees one value, and would magnify rounding errors


def features(like: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Return what an activation might give, with a mean square near 1."""
    return (1.7 * nn.functional.silu(torch.randn(like.shape, generator=generator))).to(like.dtype)


class Bench:
    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        self.model = model
        self.images = torch.rand(1, input_channels(model.yaml), *size)
        self._plain: dict[int, Outputs] = {}
        self._enliven()

    def plain(self, seed: int) -> Outputs:
        if seed not in self._plain:
            self._plain[seed] = self.run(self.model, seed)
        return self._plain[seed]

    def run(self, model: Any, seed: int, prepare: Feed = lambda fed: fed) -> Outputs:
        generator = torch.Generator().manual_seed(seed)
        torch.manual_seed(seed)
        with feeding(model, lambda like: prepare(features(like, generator))) as outputs, torch.no_grad():
            model(self.images.to(next(model.parameters()).dtype))
        return outputs

    def _enliven(self) -> None:
        def take_statistics(norm: Any, inputs: tuple[torch.Tensor, ...]) -> None:
            if norm.running_mean is not None:
                values = inputs[0].transpose(0, 1).flatten(1)
                norm.running_mean.copy_(values.mean(1) if values.shape[1] > 1 else 0.1)
                norm.running_var.copy_(values.var(1, unbiased=False).clamp(min=SMALLEST_VARIANCE))

        for parameter in self.model.parameters():
            if parameter.requires_grad and parameter.numel() and parameter.min() == parameter.max():
                parameter.data += 0.1 * torch.randn_like(parameter)  # a gate that starts at zero hides its branch
        if hasattr(self.model, "get_cls_pe"):  # YOLOE's stand-in for the prompts is all zeros, which has no direction
            self.model.pe = torch.randn(1, self.model.yaml["nc"], 512)
        norms = (each for each in self.model.modules() if isinstance(each, nn.BatchNorm2d))
        with contextlib.ExitStack() as hooks:
            for norm in norms:
                hooks.callback(norm.register_forward_pre_hook(take_statistics).remove)
            self.run(self.model, 0)


@contextlib.contextmanager
def feeding(model: Any, feed: Feed) -> Iterator[Outputs]:
    """Replace each row's inputs while a model runs, and collect the maps that its rows give."""
    outputs: Outputs = {}

    def replace(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return (map_tensors(lambda each: feed(each) if each.dim() == 4 else each, inputs[0]), *inputs[1:])

    def collect(key: tuple[int, str], part: nn.Module, inputs: Any, output: Any) -> None:
        if isinstance(output, torch.Tensor) and output.dim() == 4:
            outputs[key] = output.clone()

    *body, head = model.model
    watched = {(index, ""): layer for index, layer in enumerate(body)}
    # A head's own output is ranked, and laid out anew for export. Its branches can be compared.
    for name, part in head.named_children():
        branches = enumerate(part) if isinstance(part, nn.ModuleList) else [(0, part)]
        watched.update({(len(body), f"{name}.{at}"): branch for at, branch in branches if branch is not None})
    with contextlib.ExitStack() as hooks:
        for layer in model.model:
            hooks.callback(layer.register_forward_pre_hook(replace).remove)
        for key, part in watched.items():
            hooks.callback(part.register_forward_hook(functools.partial(collect, key)).remove)
        yield outputs


def differing_rows(first: Callable[[int], Outputs], second: Callable[[int], Outputs], tolerance: float) -> list[int]:
    """Return the rows that differ on every seed. Rounding can tip a hard threshold, but not time after time."""
    suspects: set[int] | None = None
    for seed in SEEDS:
        expected, found = first(seed), second(seed)
        rows = {key[0] for key in expected.keys() & found.keys() if differ(expected[key], found[key], tolerance)}
        suspects = rows if suspects is None else suspects & rows
        if not suspects:
            break
    return sorted(suspects or ())


def differ(expected: torch.Tensor, found: torch.Tensor, tolerance: float) -> bool:
    if expected.shape != found.shape:
        return True
    return not (found.float() - expected).abs().mean() <= tolerance * expected.abs().mean()
