"""SimAM.

Paper: SimAM: A Simple, Parameter-Free Attention Module for Convolutional Neural Networks, ICML 2021
Departures: the gate is computed in fp32. The variance's divisor is kept at 1 or more, for 1×1 maps.
"""

from __future__ import annotations

import torch
from torch import nn


class SimAM(nn.Module):
    """Gate each value by its distance from its channel's mean. `c1` is accepted and unused."""

    def __init__(self, c1: int, e_lambda: float = 1e-4) -> None:
        super().__init__()
        if not e_lambda > 0:
            raise ValueError(f"SimAM needs a positive e_lambda, not {e_lambda}.")
        self.e_lambda = e_lambda

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        n = x.shape[2] * x.shape[3]
        divisor = n - 1 + 1 // n  # max(n - 1, 1), in a form that an export does not freeze
        values = x.float()  # the sum of squares overflows fp16 on ordinary maps
        squares = (values - values.mean((2, 3), keepdim=True)).square()
        variance = squares.sum((2, 3), keepdim=True) / divisor
        gate = (squares * (0.25 / (variance + self.e_lambda))).add_(0.5).sigmoid_()
        return x * gate.to(x.dtype)
