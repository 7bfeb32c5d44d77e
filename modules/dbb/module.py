"""Diverse Branch Block.

Paper: Diverse Branch Block: Building a Convolution as an Inception-like Unit, CVPR 2021,
https://arxiv.org/abs/2103.13425
Departures: as in YOLO tutorials, it ends in Conv's activation (SiLU). It has one group only.
"""

from __future__ import annotations

from typing import cast

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv, RepConv

from .._shared.initial_weights import _InitialWeights, set_to_zero


class _IdentityFirst(_InitialWeights):
    def reset_parameters(self) -> None:
        (added_to_input,) = self.layers
        set_to_zero(added_to_input.weight)


def _scale_and_shift(bn: nn.BatchNorm2d) -> tuple[torch.Tensor, torch.Tensor]:
    """Return what a norm multiplies by and then adds in eval mode, in fp32 and with no gradient."""
    mean, variance = cast(torch.Tensor, bn.running_mean).float(), cast(torch.Tensor, bn.running_var).float()
    scale = bn.weight.detach().float() / (variance + bn.eps).sqrt()
    return scale, bn.bias.detach().float() - scale * mean


def _folded(kernel: torch.Tensor, bn: nn.BatchNorm2d) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the kernel and bias of a bias-free convolution and the norm after it."""
    scale, shift = _scale_and_shift(bn)
    return kernel.float() * scale.reshape(-1, 1, 1, 1), shift


def _chained(
    first: tuple[torch.Tensor, torch.Tensor], second: tuple[torch.Tensor, torch.Tensor]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the kernel and bias of a 1×1 convolution followed by another convolution."""
    (pointwise, first_bias), (kernel, bias) = first, second
    return torch.einsum("omhw,mi->oihw", kernel, pointwise.flatten(1)), bias + kernel.sum((2, 3)) @ first_bias


def _identity(channels: int, like: torch.Tensor) -> torch.Tensor:
    return torch.eye(channels, device=like.device).reshape(channels, channels, 1, 1)


class DiverseBranchBlock(RepConv):
    """Four branches that fuse() merges into one k×k convolution.

    fuse() merges only a RepConv, so this is one, in name alone. It counts as merged once it has no `conv1`.
    """

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1) -> None:
        nn.Module.__init__(self)
        if k < 1 or k % 2 == 0 or s < 1:
            raise ValueError(f"DiverseBranchBlock needs a positive, odd k and a positive s, not {k} and {s}.")
        self.k, self.s = k, s
        self.act = Conv.default_act
        self.conv1 = Conv(c1, c2, k, s, act=False)
        self.conv2 = Conv(c1, c2, 1, s, act=False)
        self.pool_in = nn.Conv2d(c1, c2, 1, bias=False)
        self.pool_in_bn = nn.BatchNorm2d(c2)
        self.pool_bn = nn.BatchNorm2d(c2)
        self.deep_in = nn.Conv2d(c1, c1, 1, bias=False)
        self.deep_in_bn = nn.BatchNorm2d(c1)
        self.deep = nn.Conv2d(c1, c2, k, s, k // 2, bias=False)
        self.deep_bn = nn.BatchNorm2d(c2)
        self.initial_weights = _IdentityFirst(self.deep_in)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.act(self.conv1(x) + self.conv2(x) + self._pool_branch(x) + self._deep_branch(x))
        return y

    def forward_fuse(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.act(self.conv(x))
        return y

    # Both branches pad with what their first norm makes of a zero, so that merging them is exact at the border too.
    # That is the same as subtracting this fill, padding with zeros, and adding what the second layer makes of the fill.

    def _pool_branch(self, x: torch.Tensor) -> torch.Tensor:
        u = self.pool_in_bn(self.pool_in(x))
        fill = _scale_and_shift(self.pool_in_bn)[1].to(u.dtype)
        c, k = self.pool_in.out_channels, self.k
        mean = u.new_full((c, 1, k, k), 1 / k**2)  # a depthwise convolution is faster than average pooling
        y: torch.Tensor = self.pool_bn(F.conv2d(u - fill.reshape(-1, 1, 1), mean, fill, self.s, k // 2, groups=c))
        return y

    def _deep_branch(self, x: torch.Tensor) -> torch.Tensor:
        u = self.deep_in_bn(x + self.deep_in(x))
        fill = _scale_and_shift(self.deep_in_bn)[1].to(u.dtype)
        convolved = self.deep(u - fill.reshape(-1, 1, 1))
        of_the_fill = (self.deep.weight.sum((2, 3)) * fill).sum(1).to(convolved.dtype)
        y: torch.Tensor = self.deep_bn(convolved + of_the_fill.reshape(-1, 1, 1))
        return y

    def get_equivalent_kernel_bias(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the one convolution that equals the four branches in eval mode."""
        k, weight = self.k, self.deep.weight
        c2, c1 = weight.shape[:2]
        mean = _identity(c2, weight).expand(c2, c2, k, k) / k**2
        with_input = self.deep_in.weight + _identity(c1, weight)
        kernels, biases = zip(
            _folded(self.conv1.conv.weight, self.conv1.bn),
            _folded(F.pad(self.conv2.conv.weight, [k // 2] * 4), self.conv2.bn),
            _chained(_folded(self.pool_in.weight, self.pool_in_bn), _folded(mean, self.pool_bn)),
            _chained(_folded(with_input, self.deep_in_bn), _folded(weight, self.deep_bn)),
        )
        return torch.stack(kernels).sum(0), torch.stack(biases).sum(0)

    def fuse_convs(self) -> None:
        """Replace the branches with that convolution."""
        if hasattr(self, "conv"):
            return
        kernel, bias = self.get_equivalent_kernel_bias()
        merged = self.deep  # it has the shape, the stride and the device
        merged.bias = nn.Parameter(bias.to(merged.weight.dtype), requires_grad=False)
        merged.weight = nn.Parameter(kernel.to(merged.weight.dtype), requires_grad=False)
        for name in [name for name, _ in self.named_children() if name != "act"]:
            delattr(self, name)
        self.conv = merged
