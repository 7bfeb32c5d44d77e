"""The expected figures are worked out from the layers' shapes."""

import pytest
import torch
from torch import nn

from yoloinject.probes import costs
from yoloinject.probes.trials.reload_and_cost import summary_gflops

SIZE, WIDTH = 16, 8
POSITIONS = SIZE * SIZE
STEM = 2 * POSITIONS * 3 * WIDTH
ATTENTION = 2 * 2 * POSITIONS * POSITIONS * WIDTH


class Rows(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.yaml, self.model = {}, nn.Sequential(nn.Conv2d(3, WIDTH, 1, bias=False), layer)

    def forward(self, x):
        return self.model(x)

    def fuse(self):
        return self


class Attention(nn.Module):
    def __init__(self, form):
        super().__init__()
        self.form, self.heads = form, nn.MultiheadAttention(WIDTH, 2, batch_first=True)

    def forward(self, x):
        tokens = x.flatten(2).transpose(1, 2).contiguous()
        if self.form == "spelt out":
            return (tokens @ tokens.transpose(1, 2)).softmax(-1) @ tokens
        if self.form == "fused":
            return nn.functional.scaled_dot_product_attention(*[tokens[:, None]] * 3)
        return self.heads(tokens, tokens, tokens, need_weights=False)[0]


@pytest.mark.parametrize(("form", "projections"), [("spelt out", 0), ("fused", 0), ("torch's layer", 4)])
def test_the_products_of_attention_are_counted(form, projections):
    expected = [STEM, ATTENTION + projections * 2 * POSITIONS * WIDTH * WIDTH]
    assert costs.flops_by_row(Rows(Attention(form)), SIZE) == expected


def test_training_memory_is_weights_gradients_and_what_autograd_keeps():
    kept = 4 * POSITIONS * (3 + WIDTH)  # the convolution keeps the image, and the sigmoid its own output
    assert costs.training_memory_mb(Rows(nn.Sigmoid()), SIZE, 5) * 1e6 == pytest.approx(2 * 4 * 3 * WIDTH + 5 * kept)


def test_measuring_leaves_the_model_as_it_was():
    model = Rows(nn.BatchNorm2d(WIDTH))
    assert costs.gflops(model, SIZE) == STEM / 1e9
    assert costs.latency_ms(model, SIZE, seconds=0.01) > 0
    assert costs.training_memory_mb(model, SIZE, 1) > 0
    assert model.training
    assert model.model[0].weight.requires_grad
    assert torch.equal(model.model[1].running_mean, torch.zeros(WIDTH))


def test_the_error_behind_a_missing_summary_figure_is_shown():
    class Fussy(nn.Module):
        def forward(self, x):
            raise ValueError("the map is too small")

    figure, error = summary_gflops(Rows(Fussy()), 640)
    assert figure is None
    assert "the map is too small" in error
