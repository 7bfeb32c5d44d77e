"""Omni-Dimensional dynamic convolution.

Paper: Omni-Dimensional Dynamic Convolution, ICLR 2022, https://arxiv.org/abs/2209.07947
Departures: the temperature stays at 1, where the authors' training script lowers it from 30. A training batch of one is
normalised with the running statistics.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


def _head(c1: int, c2: int) -> nn.Conv2d:
    head = nn.Conv2d(c1, c2, 1)
    nn.init.kaiming_normal_(head.weight, mode="fan_out", nonlinearity="relu")
    head.bias = nn.Parameter(torch.zeros(c2))
    return head


class ODConv2d(nn.Module):
    """A convolution whose kernel is mixed for each sample, and gated by input channel, output channel and tap."""

    def __init__(
        self,
        c1: int,
        c2: int,
        k: int,
        stride: int = 1,
        padding: int = 0,
        dilation: int = 1,
        groups: int = 1,
        reduction: float = 0.0625,
        kernel_num: int = 4,
    ) -> None:
        super().__init__()
        if min(k, stride, dilation, groups, kernel_num) < 1:
            raise ValueError("ODConv needs k, stride, dilation, groups and kernel_num of 1 or more.")
        if c1 % groups or c2 % groups:
            raise ValueError(f"ODConv cannot split widths {c1} and {c2} into {groups} groups.")
        if not 0 <= reduction <= 1:
            raise ValueError(f"ODConv needs a reduction from 0 to 1, not {reduction}.")
        self.c2, self.k, self.stride, self.padding, self.dilation, self.groups = (
            c2,
            k,
            stride,
            padding,
            dilation,
            groups,
        )
        # The kernels are stacked along the first axis, since a 5-D parameter cannot be made channels-last.
        self.weight = nn.Parameter(torch.randn(kernel_num * c2, c1 // groups, k, k) * math.sqrt(2 / (c2 * k * k)))
        hidden = max(int(c1 * reduction), 16)
        self.squeeze = nn.Conv2d(c1, hidden, 1, bias=False)
        nn.init.kaiming_normal_(self.squeeze.weight, mode="fan_out", nonlinearity="relu")
        self.bn = nn.BatchNorm2d(hidden)
        self.input_gate = _head(hidden, c1)
        self.output_gate = None if groups == c1 == c2 else _head(hidden, c2)
        self.tap_gate = None if k == 1 else _head(hidden, k * k)
        self.kernel_mix = None if kernel_num == 1 else _head(hidden, kernel_num)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        descriptor = self._describe(x)
        y = self._convolve(x, self._kernels(descriptor))
        if self.output_gate is not None:
            y = y * self.output_gate(descriptor).sigmoid()
        return y

    def _describe(self, x: torch.Tensor) -> torch.Tensor:
        z, bn = self.squeeze(x.mean((2, 3), keepdim=True)), self.bn
        if self.training and z.shape[0] == 1:  # one value per channel has no statistics of its own
            return F.batch_norm(z, bn.running_mean, bn.running_var, bn.weight, bn.bias, eps=bn.eps).relu()
        return F.relu(bn(z))

    def _kernels(self, descriptor: torch.Tensor) -> torch.Tensor:
        """Return each sample's kernel, as (batch, group, output channel, input channel × tap)."""
        b, g = descriptor.shape[0], self.groups
        fan_in = self.weight.shape[1] * self.k * self.k
        kernels = self.weight.reshape(-1, self.c2 * fan_in)
        if self.kernel_mix is not None:
            kernels = self.kernel_mix(descriptor).flatten(1).softmax(1) @ kernels
        # Gating the kernel's input channels equals gating the input, and comes free with the tap gate.
        gate: torch.Tensor = self.input_gate(descriptor).sigmoid()
        if self.tap_gate is not None:
            gate = gate * self.tap_gate(descriptor).sigmoid().transpose(1, 2)
        return kernels.reshape(-1, g, self.c2 // g, fan_in) * gate.reshape(b, g, 1, fan_in)

    def _convolve(self, x: torch.Tensor, kernels: torch.Tensor) -> torch.Tensor:
        b, _, h, w = x.shape
        k, stride, padding, dilation = self.k, self.stride, self.padding, self.dilation
        if torch.onnx.is_in_onnx_export() or not isinstance(b, int):
            # A trace, whose sizes are tensors, would freeze the batch size in the group count below.
            windows = F.unfold(x, k, dilation, padding, stride).reshape(b, self.groups, kernels.shape[3], -1)
            y = kernels @ windows
        else:
            weight = kernels.reshape(b * self.c2, -1, k, k)
            y = F.conv2d(x.reshape(1, -1, h, w), weight, None, stride, padding, dilation, b * self.groups)
        h, w = ((size + 2 * padding - dilation * (k - 1) - 1) // stride + 1 for size in (h, w))
        return y.reshape(b, self.c2, h, w)


class ODConv(nn.Module):
    """ODConv2d with the padding, batch norm and activation of a Conv."""

    def __init__(
        self,
        c1: int,
        c2: int,
        k: int = 3,
        s: int = 1,
        g: int = 1,
        act: bool | nn.Module = True,
        reduction: float = 0.0625,
        kernel_num: int = 4,
    ) -> None:
        super().__init__()
        self.conv = ODConv2d(c1, c2, k, s, k // 2, 1, g, reduction, kernel_num)
        self.bn = nn.BatchNorm2d(c2)
        self.act = act if isinstance(act, nn.Module) else Conv.default_act if act else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.act(self.bn(self.conv(x)))
        return y
