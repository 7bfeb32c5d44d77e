"""Initial weights that last."""

from __future__ import annotations

import torch
from torch import nn


class _InitialWeights(nn.Module):
    """Set the paper's initial weights. As the last child, it sets them again after ultralytics resets the others."""

    def __init__(self, *layers: nn.Conv2d) -> None:
        super().__init__()
        self.layers = layers  # a tuple does not register them a second time
        self.reset_parameters()

    def reset_parameters(self) -> None:
        raise NotImplementedError


def set_to_zero(*tensors: torch.Tensor | None) -> None:
    for tensor in tensors:
        if tensor is not None:
            nn.init.zeros_(tensor)
