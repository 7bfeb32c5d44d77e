"""DyHead gives a list, so the shared battery leaves it to these tests."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torchvision.ops import deform_conv2d

from tests.modules.support import check_trains, error
from tests.modules.test_export import through_onnx
from tests.modules.test_pipeline import UNREPEATABLE, backward_steps
from tests.support.fingerprints import joined
from tests.support.subjects import scramble, source

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")


class Joined(torch.nn.Module):
    def __init__(self, c):
        super().__init__()
        self.block = scramble(source("dyhead").DyHead(c))
        torch.nn.init.normal_(self.block.offsets.weight, std=0.1)  # so that taps move by pixels, and off the map

    def forward(self, x):
        return joined(self.block(x))


def pyramid(b, c, h, w, levels=3):
    return [torch.randn(b, c, -(-h // 2**level), -(-w // 2**level)) for level in range(levels)]


def by_the_specification(block, x):
    """With torchvision's deformable convolution."""

    def hard(v):
        return (v + 3).clamp(0, 6) / 6

    def weighted(layer, source, predicted, stride):
        c = source.shape[1]
        weight, offsets, mask = layer.conv.weight.reshape(c, c, 3, 3), predicted[:, :18], predicted[:, 18:].sigmoid()
        y = layer.norm(deform_conv2d(source, offsets, weight, layer.conv.bias, stride, 1, mask=mask))
        return y * hard(block.scale_gate[0](y.mean((2, 3), keepdim=True)).relu())

    outputs = []
    for level, here in enumerate(x):
        predicted = block.offsets(here)
        maps = [weighted(block.same, here, predicted, 1)]
        if level:
            maps.append(weighted(block.finer, x[level - 1], predicted, 2))
        if here is not x[-1]:
            resized = F.interpolate(x[level + 1], here.shape[2:], mode="bilinear", align_corners=True)
            maps.append(weighted(block.coarser, resized, predicted, 1))
        y = torch.stack(maps).mean(0)
        hidden = block.task_gate[0](y.mean((2, 3), keepdim=True)).relu()
        p, q, r, s = (hard(block.task_gate[2](hidden)) - 0.5).chunk(4, 1)
        outputs.append(torch.maximum((1 + 2 * p) * y + q, 2 * r * y + s))
    return joined(outputs)


@pytest.mark.parametrize(("c", "h", "w", "levels"), [(32, 12, 20, 3), (24, 13, 7, 4), (64, 2, 2, 2)])
def test_it_computes_what_torchvisions_operator_does_and_trains(c, h, w, levels):
    module, x = Joined(c), pyramid(2, c, h, w, levels)
    assert error(check_trains(module, x), by_the_specification(module.block, x)) < 1e-5


def test_the_offsets_start_at_zero_also_after_a_reset():
    block = source("dyhead").DyHead(32)
    assert not any(each.any() for each in block.offsets.parameters())
    for layer in block.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()
    assert not any(each.any() for each in block.offsets.parameters())


def test_layouts_and_half_precision():
    module, x = Joined(32), pyramid(2, 32, 9, 14)
    expected = module(x)
    channels_last = [each.contiguous(memory_format=torch.channels_last) for each in x]
    assert error(copy.deepcopy(module).to(memory_format=torch.channels_last)(channels_last), expected) < 1e-5
    assert error(copy.deepcopy(module).half()([each.half() for each in x]), expected) < 0.02
    with torch.autocast("cpu", torch.bfloat16):
        assert error(check_trains(module, x), expected) < 0.06


def test_training_on_cuda_uses_only_repeatable_steps(monkeypatch):
    module, x = Joined(32), [each.requires_grad_() for each in pyramid(2, 32, 7, 4)]
    expected = module(x)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", lambda: True)
    y = module(x)
    assert not [step for step in backward_steps(y) if step.startswith(UNREPEATABLE)]
    assert error(y, expected) < 1e-5


def test_onnx_with_dynamic_batch_and_size_at_the_lowest_opset():
    module = Joined(32).eval()
    exported = through_onnx(module, pyramid(1, 32, 8, 12), 16, dynamic=True)
    for size in ((1, 32, 8, 12), (3, 32, 13, 21)):
        x = pyramid(*size)
        assert error(exported(x), module(x)) < 1e-4
