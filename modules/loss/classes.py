"""The class losses. Each is BCE times a weight, which depends on the probability p and the soft target t.

There are 672,000 scores in an image of 640 pixels with 80 classes, so autograd's many temporary tensors would slow the
whole step. Instead each formula works in place, and returns its weight with the derivative of log(weight) by p.
"""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch.nn import functional as F

FLOOR = 1e-12  # of the base of each power


def _focal(p: torch.Tensor, t: torch.Tensor, gamma: float, alpha: float) -> tuple[torch.Tensor, torch.Tensor]:
    """(alpha t + (1 - alpha)(1 - t)) (t (1 - p) + (1 - t) p) ** gamma"""
    direction = t.mul(-2).add_(1)
    error = torch.addcmul(t, direction, p).clamp_(min=FLOOR)
    balance = t.mul(2 * alpha - 1).add_(1 - alpha)
    rate = direction.div_(error).mul_(gamma)
    return error.pow_(gamma).mul_(balance), rate


def _varifocal(p: torch.Tensor, t: torch.Tensor, gamma: float, alpha: float) -> tuple[torch.Tensor, torch.Tensor]:
    """t where t > 0, else alpha p ** gamma"""
    background = t.sign().neg_().add_(1)  # 1 or 0
    error = p.clamp(min=FLOOR)
    weight = error.pow(gamma).mul_(background).mul_(alpha).add_(t)
    return weight, background.div_(error).mul_(gamma)


def _quality_focal(p: torch.Tensor, t: torch.Tensor, beta: float) -> tuple[torch.Tensor, torch.Tensor]:
    """|t - p| ** beta"""
    difference = p - t
    error = difference.abs().clamp_(min=FLOOR)
    rate = difference.sign_().div_(error).mul_(beta)
    return error.pow_(beta), rate


def _slide(p: torch.Tensor, t: torch.Tensor, mu: float) -> tuple[torch.Tensor, None]:
    """1 where t <= mu - 0.1, else exp(1 - max(t, mu))"""
    boosted = t.sub(mu - 0.1).sign_().clamp_(min=0)  # 1 or 0
    return t.clamp(min=mu).neg_().add_(1).mul_(boosted).exp_(), None


CLASS_WEIGHTS: dict[str, Callable[..., tuple[torch.Tensor, torch.Tensor | None]]] = {
    "focal": _focal,
    "varifocal": _varifocal,
    "quality_focal": _quality_focal,
    "slide": _slide,
}


class WeightedBCE(torch.autograd.Function):
    """BCE times a weight, element by element. The gradient flows through both."""

    @staticmethod
    def forward(ctx: Any, logits: torch.Tensor, t: torch.Tensor, name: str, options: dict[str, Any]) -> torch.Tensor:
        p = logits.sigmoid()
        weight, rate = CLASS_WEIGHTS[name](p, t, **options)
        loss = F.binary_cross_entropy_with_logits(logits, t, reduction="none").mul_(weight)
        # By the product rule, d loss / d logit = weight (p - t) + loss rate p (1 - p).
        if rate is None:
            slope = weight.mul_(p.sub_(t))
        else:
            rate.mul_(p).addcmul_(rate, p, value=-1)
            slope = weight.mul_(p.sub_(t)).addcmul_(loss, rate)
        ctx.save_for_backward(slope)
        return loss

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        return gradients[0] * ctx.saved_tensors[0], None, None, None


def class_losses(name: str, options: dict[str, Any], logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the loss of each score, in fp32."""
    loss: torch.Tensor = WeightedBCE.apply(logits.float(), targets.float(), name, options)
    return loss
