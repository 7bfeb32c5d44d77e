"""Make a new model behave like a trained one.

With fresh weights a signal dies out long before the head, so that any two models seem to agree.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

import torch
from torch import nn

from .trainer import TEXT_WIDTH

SMALLEST_VARIANCE = 0.05  # a batch norm on a pooled map sees one value, and would magnify rounding errors


def open_gates(model: Any) -> None:
    """Vary the weights that start out all alike: a gate that starts at zero hides its branch."""
    for parameter in model.parameters():
        if parameter.requires_grad and parameter.numel() and parameter.min() == parameter.max():
            parameter.data += 0.1 * torch.randn_like(parameter)
    if hasattr(model, "get_cls_pe"):  # YOLOE's stand-in for the prompts is all zeros, which has no direction
        model.pe = torch.randn(1, model.yaml["nc"], TEXT_WIDTH)


@contextlib.contextmanager
def taking_statistics(model: Any) -> Iterator[None]:
    """Give each batch norm the statistics of what reaches it while the block runs."""

    def take(norm: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        if norm.running_mean is not None:
            values = inputs[0].transpose(0, 1).flatten(1)
            norm.running_mean.copy_(values.mean(1) if values.shape[1] > 1 else 0.1)
            norm.running_var.copy_(values.var(1, unbiased=False).clamp(min=SMALLEST_VARIANCE))

    with contextlib.ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):
                hooks.callback(module.register_forward_pre_hook(take).remove)
        yield
