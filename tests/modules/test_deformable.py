"""The entries that read between pixels: how they start, and the paths that they take on CUDA."""

import pytest
import thop
import torch
import torch.nn.functional as F

from tests.modules.support import error
from tests.support.subjects import scramble, source
from yoloinject.modules._shared.sampling import read


@pytest.mark.parametrize(("k", "s"), [(3, 1), (5, 2)])
def test_dcnv2_starts_as_half_a_plain_convolution(k, s):
    module, x = source("dcnv2").DCNv2(8, 16, k, s).eval(), torch.randn(2, 8, 7, 10)
    half = F.conv2d(x, module.conv.weight, None, s, k // 2) / 2
    assert error(module(x), F.silu(module.bn(half))) < 1e-5


def test_ultralytics_gflops_count_dcnv2s_convolution():
    per_pixel = 16 * 9 * (32 + 27) + 2 * 32  # the convolution, the offsets and the norm
    counted = thop.profile(source("dcnv2").DCNv2(16, 32), [torch.randn(1, 16, 4, 6)], verbose=False)[0]
    assert counted == pytest.approx(4 * 6 * per_pixel, rel=0.01)


def test_dcnv2_uses_torchvisions_operator_only_to_train_on_cuda(monkeypatch):
    module, x = scramble(source("dcnv2").DCNv2(8, 16, 5, 2)), torch.randn(2, 8, 7, 10)
    expected = module(x)
    calls = []
    module.conv.register_forward_hook(lambda *_: calls.append("sampling"))
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", lambda: False)
    assert error(module(x), expected) < 1e-5
    with torch.autocast("cpu", torch.bfloat16):
        assert error(module(x), expected) < 0.02
    assert calls == []
    module.eval()(x)
    assert calls == ["sampling"]


def test_dcnv3_starts_as_a_blur_between_its_two_convolutions():
    module, x = source("dcnv3").DCNv3(8, 8, g=2).eval(), torch.randn(2, 8, 7, 10)
    assert error(module(x), module.out(F.avg_pool2d(module.value(x), 3, 1, 1))) < 1e-5


def test_dcnv4_starts_at_zero_and_can_leave_it():
    module = source("dcnv4").DCNv4(8, 8)
    y = module(torch.randn(2, 8, 7, 10))
    y.backward(torch.randn_like(y))
    assert not y.any()
    assert module.offset_mask.weight.grad.any()


def test_dysnake_learns_its_offsets_at_the_default_k():
    """The copy that most posts share does not."""
    module = source("dysnake").DySnakeConv(8, 8)
    y = module(torch.randn(2, 8, 7, 10))
    y.backward(torch.randn_like(y))
    assert module.horizontal.steps[0].weight.grad.any()
    assert module.vertical.steps[0].weight.grad.any()


def test_ldconv_starts_with_the_same_offsets_everywhere():
    offset = source("ldconv").LDConv(8, 8).offset
    assert not offset.weight.any()
    assert offset.bias.all()


@pytest.mark.parametrize(
    ("key", "name"), [("dcnv2", "DCNv2"), ("dcnv3", "DCNv3"), ("dysnake", "DySnakeConv"), ("ldconv", "LDConv")]
)
def test_positions_on_a_long_map_stay_apart_in_bf16(key, name):
    module, x = scramble(getattr(source(key), name)(8, 8)).eval().bfloat16().float(), torch.randn(1, 8, 4, 320)
    expected = module(x.bfloat16().float())
    assert error(module.bfloat16()(x.bfloat16()), expected) < 0.03


@pytest.mark.parametrize("outside", ["zeros", "border"])
def test_reading_by_index_agrees_far_outside_the_map(outside, monkeypatch):
    x = torch.randn(2, 6, 3, 5, requires_grad=True)
    rows, columns = ((4 * torch.randn(2, 2 * 4, 6, 7)).requires_grad_() for _ in range(2))
    gradient = torch.randn(2, 6 * 4, 6, 7)

    def values_and_gradients():
        y = read(x, rows, columns, outside, groups=2)
        return y, *torch.autograd.grad(y, (x, rows, columns), gradient)

    expected = values_and_gradients()
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", lambda: True)
    torch.testing.assert_close(values_and_gradients(), expected, rtol=1e-4, atol=1e-4)
    assert read(x, rows * torch.nan, columns, outside, groups=2).isnan().all()
