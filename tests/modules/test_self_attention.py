import pytest
import torch
import torch.nn.functional as F

from tests.modules.support import error
from tests.support.subjects import scramble, source

LAYERS = [("biformer", "BiLevelRoutingAttention"), ("dat", "DAttention"), ("mhsa", "MHSA")]


@pytest.mark.parametrize(("key", "name"), LAYERS)
def test_it_is_the_same_without_fused_attention(key, name, monkeypatch):
    module, x = scramble(getattr(source(key), name)(32)), torch.randn(2, 32, 9, 10)
    expected = module(x)
    monkeypatch.delattr(F, "scaled_dot_product_attention")
    assert error(module(x), expected) < 1e-5


@pytest.mark.parametrize(("key", "name"), LAYERS)
def test_large_inputs_do_not_overflow_fp16(key, name):
    module, x = getattr(source(key), name)(256), 300 * torch.randn(1, 256, 4, 5)
    with torch.autocast("cpu", torch.float16):
        assert module(x).isfinite().all()
    assert module.half()(x.half()).isfinite().all()


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace:FutureWarning")
def test_an_exported_biformer_chooses_among_equal_regions():
    """An image's padding gives many regions the same key. Each of them must still count once."""
    module, x = scramble(source("biformer").BiLevelRoutingAttention(16)).eval(), torch.randn(2, 16, 14, 14)
    traced = torch.jit.trace(module, x, check_trace=False)
    x[:, :, 2:] = x[:, :, :1, :1]
    assert error(traced(x), module(x)) < 1e-5
