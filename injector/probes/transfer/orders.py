"""Measure in which order channels come. An order `p` means that channel k now holds what channel p[k] held."""

from __future__ import annotations

import math

import torch
from torch import nn

Order = torch.Tensor
SIGNS = 64  # with this many random signs each, no two channels are alike


def reordered(features: torch.Tensor, order: Order | None) -> torch.Tensor:
    return features if order is None else features[:, order]


def same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and bool((first - second).abs().max() <= 1e-5 * second.abs().max())


def order_between(found: torch.Tensor, expected: torch.Tensor) -> Order | None:
    """Return the order that turns the expected map into the one found, if there is one."""
    # A randomly weighted sum is each channel's fingerprint. Sorting both lists lines up those that are equal.
    weights = torch.rand(expected[:, :1].shape, dtype=torch.float64)
    found_prints, expected_prints = ((each * weights).transpose(0, 1).flatten(1).sum(1) for each in (found, expected))
    ranks = found_prints.argsort().argsort()
    order = expected_prints.argsort()[ranks]
    return order if same(found, expected[:, order]) else None


def shuffle_of(module: nn.Module, shape: torch.Size) -> Order | None:
    """Return the order of a module's output, if it only gates its input and shuffles the channels.

    A gate changes no value's sign, so the signs show where each channel has gone.
    """
    features = torch.randn(math.ceil(SIGNS / (shape[2] * shape[3])), *shape[1:])
    before, after = features.sign(), module(features.clone()).sign()
    return None if same(after, before) else order_between(after, before)
