"""Global Context block.

Paper: GCNet: Non-local Networks Meet Squeeze-Excitation Networks and Beyond, 2019, https://arxiv.org/abs/1904.11492
Departure: the hidden width is kept at 4 or more, since a layer norm over fewer values erases the context.
"""

from __future__ import annotations

from typing import cast

import torch
from torch import nn


class _InitialWeights(nn.Module):
    """Set the paper's initial weights. As the last child, it sets them again after ultralytics resets the others."""

    def __init__(self, score: nn.Conv2d, last: nn.Module) -> None:
        super().__init__()
        self.layers = (score, last)  # a tuple does not register them a second time
        self.reset_parameters()

    def reset_parameters(self) -> None:
        score, last = self.layers
        nn.init.kaiming_normal_(score.weight, nonlinearity="relu")
        for parameter in (cast(torch.Tensor, score.bias), *last.parameters()):
            nn.init.zeros_(parameter)


class ContextBlock(nn.Module):
    """Add one attention-pooled context vector to every position. It starts as the identity."""

    def __init__(self, c1: int, ratio: float = 0.0625) -> None:
        super().__init__()
        if not 0 <= ratio <= 1:
            raise ValueError(f"ContextBlock needs a ratio from 0 to 1, not {ratio}.")
        hidden = max(int(c1 * ratio), 4)
        self.score = nn.Conv2d(c1, 1, 1)
        self.transform = nn.Sequential(nn.Linear(c1, hidden), nn.LayerNorm(hidden), nn.ReLU(), nn.Linear(hidden, c1))
        self.initial_weights = _InitialWeights(self.score, self.transform[-1])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weights = self.score(x).flatten(2).softmax(2)
        context: torch.Tensor = self.transform((weights @ x.flatten(2).transpose(1, 2)).flatten(1))
        return x + context[:, :, None, None]
