"""The four branches must merge exactly, whatever the trainer has done to them."""

import copy
import io

import pytest
import torch
from torch import nn
from ultralytics.utils.torch_utils import ModelEMA, initialize_weights

from tests.modules.support import error
from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal
from tests.support.subjects import fuse, source


def train(module, ema=None):
    """Take a few steps on inputs whose mean is not zero, so that the running means and the border's fill move."""
    optimizer = torch.optim.SGD(module.parameters(), 0.1)
    for _ in range(8):
        optimizer.zero_grad()
        (module.train()(torch.randn(2, 8, 5, 6) + 2) - 1).square().mean().backward()
        optimizer.step()
        if ema:
            ema.update(module)
    return module.eval()


def saved_and_loaded(module):
    file = io.BytesIO()
    torch.save(module, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize(("c2", "k", "s"), [(8, 3, 1), (12, 5, 2), (4, 1, 1)])
def test_a_trained_block_merges_into_one_convolution(c2, k, s):
    module, x = train(source("dbb").DiverseBranchBlock(8, c2, k, s)), torch.randn(2, 8, 5, 6)
    expected = module(x)
    fuse(fuse(module))
    assert [type(layer) for layer in module.children()] == [nn.SiLU, nn.Conv2d]
    assert [each.shape for each in module.parameters()] == [(c2, 8, k, k), (c2,)]
    for merged in (module, copy.deepcopy(module), saved_and_loaded(module)):
        assert error(merged(x), expected) < 1e-5


def test_the_ema_saved_in_half_precision_merges_and_trains_on():
    module, x = source("dbb").DiverseBranchBlock(8, 8), torch.randn(2, 8, 5, 6)
    initialize_weights(module)
    ema = ModelEMA(module, decay=0.5, tau=1)
    train(module, ema)
    expected, checkpoint = ema.ema(x), saved_and_loaded(copy.deepcopy(ema.ema).half())
    assert error(fuse(copy.deepcopy(checkpoint).float())(x), expected) < 2e-3
    assert error(fuse(copy.deepcopy(checkpoint))(x.half()), expected) < 5e-3

    resumed = source("dbb").DiverseBranchBlock(8, 8)
    resumed.load_state_dict(checkpoint.float().state_dict())
    expected = train(resumed)(x)
    assert error(fuse(resumed)(x), expected) < 1e-5


def test_the_deep_branch_starts_with_the_identity():
    assert not source("dbb").DiverseBranchBlock(8, 8).deep_in.weight.any()


def test_a_release_without_repconv_is_refused(tmp_path):
    package = copy_checkout(tmp_path, "8.0.58")
    before = snapshot(package)
    assert "dbb needs RepConv, which ultralytics 8.0.58 does not have" in refusal("add", "dbb", "--target", package)
    assert snapshot(package) == before
