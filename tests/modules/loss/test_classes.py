import pytest
import torch
from torch.nn import functional as F

from tests.modules.loss.support import class_loss
from yoloinject.modules.loss.options import CLASS_LOSSES


@pytest.mark.parametrize(
    ("name", "values", "slope"),
    [
        ("focal", [0.0014, 0.5264, 0.1490, 0.0911, 0.0136], 0.1093),
        ("varifocal", [0.0014, 0.5264, 0.2472, 0.3435, 0.4215], 0.0967),
        ("quality_focal", [0.0018, 0.7019, 0.0857, 0.0250, 0.0034], 0.1584),
        ("slide", [0.1269, 1.3133, 0.8241, 1.2584, 0.6436], 0.3225),
    ],
)
def test_values_and_gradient_are_the_references(name, values, slope):
    logits = torch.tensor([-2, 1, 0.5, -1, 2], requires_grad=True)
    losses = class_loss(name)(logits, torch.tensor([0, 0, 0.3, 0.45, 0.8]))
    assert losses.tolist() == pytest.approx(values, abs=1e-4)
    assert torch.autograd.grad(losses.sum(), logits)[0][2].item() == pytest.approx(slope, abs=1e-4)


def plain_weight(p, t, name, gamma=None, alpha=None, beta=None, mu=None):
    if name == "focal":
        return (alpha * t + (1 - alpha) * (1 - t)) * (t * (1 - p) + (1 - t) * p).clamp(min=1e-12) ** gamma
    if name == "varifocal":
        return torch.where(t > 0, t, alpha * p.clamp(min=1e-12) ** gamma)
    if name == "quality_focal":
        return (t - p).abs().clamp(min=1e-12) ** beta
    return torch.where(t <= mu - 0.1, 1, torch.exp(1 - t.clamp(min=mu)))


SETTINGS = [
    *({"name": "focal", "gamma": gamma, "alpha": 0.4} for gamma in (0, 0.5, 1.5, 2)),
    *({"name": "varifocal", "gamma": gamma, "alpha": 0.6} for gamma in (0, 0.5, 2)),
    *({"name": "quality_focal", "beta": beta} for beta in (0, 1, 2.5)),
    *({"name": "slide", "mu": mu} for mu in (0.2, 0.5, 1)),
]


@pytest.mark.parametrize("choice", SETTINGS, ids=str)
def test_the_gradient_written_by_hand_is_autograds(choice):
    logits = (3 * torch.randn(2, 50, 4)).requires_grad_()
    targets = torch.rand(2, 50, 4) * (torch.rand(2, 50, 4) < 0.5)
    untouched = logits.clone(), targets.clone()
    class_weights = torch.rand(4)
    ours = class_loss(choice)(logits, targets)
    ours *= class_weights  # in place, as ultralytics does
    x, t = logits.double(), targets.double()
    plain = F.binary_cross_entropy_with_logits(x, t, reduction="none") * plain_weight(x.sigmoid(), t, **choice)
    plain = plain.float() * class_weights
    torch.testing.assert_close(ours, plain, rtol=1e-4, atol=1e-6)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sum(), logits) for each in (ours, plain)), rtol=1e-4, atol=1e-6
    )
    assert torch.equal(logits, untouched[0]) and torch.equal(targets, untouched[1])


def test_slides_threshold_belongs_to_the_easy_side():
    targets, logits = torch.tensor([0.4, 0.401]), torch.zeros(2)
    weights = class_loss("slide")(logits, targets) / F.binary_cross_entropy_with_logits(logits, targets)
    assert weights.tolist() == pytest.approx([1, 1.6487], abs=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_extreme_scores_give_finite_fp32_losses(dtype):
    scores = torch.cartesian_prod(torch.tensor([-6e4, -100, -20, 0, 20, 100, 6e4]), torch.tensor([0, 1e-6, 0.5, 1]))
    logits, targets = scores.to(dtype).unbind(1)
    logits.requires_grad_()
    for choice in [*CLASS_LOSSES, *SETTINGS, {"name": "quality_focal", "beta": 0.5}]:
        with torch.autocast("cpu", dtype=dtype, enabled=dtype != torch.float32):
            losses = class_loss(choice)(logits, targets)
        assert losses.dtype == torch.float32 and losses.isfinite().all(), choice
        assert torch.autograd.grad(losses.sum(), logits)[0].isfinite().all(), choice
