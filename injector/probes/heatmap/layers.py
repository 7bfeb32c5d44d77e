"""Run a network once more, and keep some layers' maps with their gradients."""

from __future__ import annotations

import contextlib
import copy
import math
from typing import Any, Callable, Sequence
from unittest import mock

import torch

from ..row_hooks import replacing_inputs, replacing_outputs
from ..tensors import map_tensors


class NoMap(Exception):
    """The rows give no feature map."""


class Layers:
    def __init__(self, network: Any, rows: Sequence[int] | None) -> None:
        """Without `rows`, watch the head's inputs."""
        # `predict` works in inference mode, whose tensors can take no part in a gradient. Their copies can.
        self.network = copy.deepcopy(network).requires_grad_(False)
        self.rows = rows
        self.head = head = self.network.model[-1]
        # An end-to-end head detaches its inputs, so that its loss does not train the neck.
        head.forward = mock.patch.object(torch.Tensor, "detach", lambda tensor: tensor)(head.forward)
        if hasattr(head, "kpts_decode"):  # older releases decode in place, which breaks every backward pass
            head.kpts_decode = torch.no_grad()(head.kpts_decode)

    @property
    def numbers(self) -> list[int]:
        """Return the numbers of the rows whose outputs are watched."""
        if self.rows is not None:
            return list(self.rows)
        sources = self.head.f if isinstance(self.head.f, list) else [self.head.f]
        return [len(self.network.model) - 1 + source if source < 0 else source for source in sources]

    def levels(self, channels: int, side: int) -> list[int]:
        """Return the levels of the watched maps, from a run on an empty image."""
        image = next(self.network.parameters()).new_zeros(1, channels, side, side)
        return sorted({round(math.log2(side / each.shape[-1])) for each in self.maps(image)})

    def maps(self, images: torch.Tensor) -> list[torch.Tensor]:
        with torch.no_grad():
            return [each[0].detach() for each in self._run(images)[1]]

    def maps_and_gradients(
        self, images: torch.Tensor, score: Callable[[Any], torch.Tensor]
    ) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Leave out the maps on which the score does not depend. `score` is given the network's output."""
        with torch.enable_grad():
            output, maps = self._run(images)
            total = score(output)
        if not total.requires_grad:
            return []
        gradients = torch.autograd.grad(total, maps, allow_unused=True)
        return [(each[0].detach(), slope[0]) for each, slope in zip(maps, gradients) if slope is not None]

    def _run(self, images: torch.Tensor) -> tuple[Any, list[torch.Tensor]]:
        maps: list[torch.Tensor] = []

        def keep(tensor: torch.Tensor) -> torch.Tensor:
            if tensor.dim() != 4:
                return tensor
            # The first copy has only the gradient from here on. The second is for layers that work in place.
            maps.append(tensor.clone().requires_grad_())
            return maps[-1].clone()

        with self._watching(lambda value: map_tensors(keep, value)):
            output = self.network(images)
        if not maps:
            raise NoMap(", ".join(map(str, self.numbers)))
        return output, maps

    def _watching(self, keep: Callable[[Any], Any]) -> contextlib.AbstractContextManager[None]:
        if self.rows is None:
            return replacing_inputs([self.head], keep)
        return replacing_outputs([self.network.model[index] for index in self.rows], keep)
