"""Compare two forms of a model row by row.

Each row is fed its own seeded features instead of its predecessor's output, and the batch norms hold those features'
statistics. So a fault shows in its own row, and in no other.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Dict, Iterator, Tuple

import torch
from torch import nn

from ..models import input_channels
from ..row_hooks import after_each_row, replacing_inputs
from ..tensors import map_tensors, maps_in
from .fresh_weights import open_gates, taking_statistics

Outputs = Dict[Tuple[int, str], torch.Tensor]  # by row, and by the head's branch or the place in a list
Feed = Callable[[torch.Tensor], torch.Tensor]
SEEDS = (1, 2, 3)


def features(like: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Return what an activation might give, with a mean square near 1."""
    return (1.7 * nn.functional.silu(torch.randn(like.shape, generator=generator))).to(like.dtype)


class RowComparer:
    """Runs copies of one model on the same features as the model itself."""

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        self.model = model
        self.images = torch.rand(1, input_channels(model.yaml), *size)
        self._plain: dict[int, Outputs] = {}
        open_gates(model)
        with taking_statistics(model):
            self.run(model, 0)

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


@contextlib.contextmanager
def feeding(model: Any, feed: Feed) -> Iterator[Outputs]:
    """Replace each row's inputs while a model runs, and collect the maps that its rows give."""
    *body, head = model.model
    watched = {(index, ""): layer for index, layer in enumerate(body)}
    # A head's own output is ranked, and laid out anew for export. Its branches can be compared.
    for name, part in head.named_children():
        branches = enumerate(part) if isinstance(part, nn.ModuleList) else [(0, part)]
        watched.update({(len(body), f"{name}.{at}"): branch for at, branch in branches if branch is not None})
    keys = list(watched)
    outputs: Outputs = {}

    def replace(inputs: Any) -> Any:
        return map_tensors(lambda each: feed(each) if each.dim() == 4 else each, inputs)

    def collect(index: int, output: Any) -> None:
        row, branch = keys[index]
        if branch and isinstance(output, tuple):
            return  # RT-DETR's decoder, whose boxes and scores are ranked too
        for place, each in enumerate(maps_in(output)):
            outputs[row, f"{branch}[{place}]"] = each.clone()

    with replacing_inputs(model.model, replace), after_each_row(watched.values(), collect):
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
