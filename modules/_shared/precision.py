"""Steps that half precision would spoil."""

from __future__ import annotations

import contextlib

import torch


def without_autocast(x: torch.Tensor) -> contextlib.AbstractContextManager[object]:
    """Keep mixed-precision training from turning fp32 tensors on x's device back into halves."""
    if not hasattr(torch, "autocast"):  # before torch 1.10
        return torch.cuda.amp.autocast(enabled=False)
    if x.device.type in ("meta", "mps"):  # autocast may refuse these, and ultralytics does not use it there
        return contextlib.nullcontext()
    return torch.autocast(x.device.type, enabled=False)
