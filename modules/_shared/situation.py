"""What a forward pass is part of: an export, or a training run that must repeat."""

from __future__ import annotations

import torch


def is_traced(x: torch.Tensor) -> bool:
    """Tell whether an export is recording this pass. Sizes are tensors then."""
    return not isinstance(x.shape[0], int)


def must_repeat(x: torch.Tensor) -> bool:
    """Tell whether x needs a deterministic backward pass on CUDA, which ultralytics asks for by default."""
    return x.is_cuda and x.requires_grad and torch.are_deterministic_algorithms_enabled()
