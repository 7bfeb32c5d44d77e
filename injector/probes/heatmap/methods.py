"""From a layer's maps A (channel, height, width) to one map of heat."""

from __future__ import annotations

from typing import Callable, NamedTuple

import torch

from ..messages.heatmap import Method


class Formula(NamedTuple):
    heat: Callable[..., torch.Tensor]  # it takes A, and then the gradient of the scores at A if it needs that
    needs_gradient: bool


def layer_cam(maps: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    """ReLU(sum over channels of ReLU(gradient) * A). Jiang et al., "LayerCAM", 2021."""
    return (gradient.relu() * maps).sum(0).relu()


def activation(maps: torch.Tensor) -> torch.Tensor:
    """The sum over channels of A^2. Zagoruyko and Komodakis, "Paying More Attention to Attention", 2017."""
    return maps.square().sum(0)


FORMULAS: dict[Method, Formula] = {
    "layercam": Formula(layer_cam, needs_gradient=True),
    "activation": Formula(activation, needs_gradient=False),
}
