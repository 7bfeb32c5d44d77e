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


class _InitialWeights(nn.Module):
    """Set the paper's initial weights. As the last child, it sets them again after ultralytics resets the others."""

    def __init__(self, *layers: nn.Conv2d | None) -> None:
        super().__init__()
        self.layers = tuple(layer for layer in layers if layer is not None)  # a tuple does not register them again
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for layer in self.layers:
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class ODConv2d(nn.Module):
    """A convolution whose kernel is mixed for each sample, and gated by input channel, output channel and tap."""

    total_ops: int  # exists only while thop counts ultralytics' GFLOPs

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
        self.c2, self.k, self.groups = c2, k, groups
        self.stride, self.padding, self.dilation = stride, padding, dilation
        # The kernels are stacked along the first axis, since a 5-D parameter cannot be made channels-last.
        self.weight = nn.Parameter(torch.randn(kernel_num * c2, c1 // groups, k, k) * math.sqrt(2 / (c2 * k * k)))
        hidden = max(int(c1 * reduction), 16)
        self.squeeze = nn.Conv2d(c1, hidden, 1, bias=False)
        self.bn = nn.BatchNorm2d(hidden)
        self.input_gate = nn.Conv2d(hidden, c1, 1)
        self.output_gate = None if groups == c1 == c2 else nn.Conv2d(hidden, c2, 1)
        self.tap_gate = None if k == 1 else nn.Conv2d(hidden, k * k, 1)
        self.kernel_mix = None if kernel_num == 1 else nn.Conv2d(hidden, kernel_num, 1)
        heads = self.input_gate, self.output_gate, self.tap_gate, self.kernel_mix
        self.initial_weights = _InitialWeights(self.squeeze, *heads)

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
            if hasattr(self, "total_ops"):  # thop cannot see F.conv2d
                self.total_ops += y.numel() * kernels.shape[3]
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
