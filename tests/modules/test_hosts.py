"""Each entry inside each of its host blocks, as `add` writes them."""

import copy

import pytest
import torch
from ultralytics.nn.modules import C2f
from ultralytics.utils.torch_utils import initialize_weights

from tests.modules.support import ENTRIES, check_example, check_trains, error, examples, host_variants
from tests.support.subjects import fuse, scramble

VARIANTS = [
    pytest.param(entry, hosting, host, id=f"{host}_{entry.manifest.suffix}")
    for entry in ENTRIES
    for hosting in entry.manifest.hosting
    for host in hosting.host_names
]


@examples(hosted=True)
def test_counts_and_fingerprints(injected, key, example):
    check_example(example, injected[key])


@pytest.mark.parametrize(("entry", "hosting", "host"), VARIANTS)
def test_variant(injected, entry, hosting, host):
    file = injected[entry.key]
    held = getattr(file, hosting.build.partition("(")[0])
    for block, c1, c2 in host_variants(file, entry, hosting, host):
        x = torch.randn(2, c1, 5, 6)
        initialize_weights(scramble(block))
        assert any(isinstance(layer, held) for layer in block.modules())
        assert check_trains(block, x).shape == (2, c2, 5, 6)
        with torch.no_grad():
            expected = block.eval()(x)
            if isinstance(block, C2f):
                assert error(block.forward_split(x), expected) < 1e-6
            assert error(fuse(block)(x), expected) < 1e-4


def test_cot_then_follows_each_unit_with_attention(injected):
    block = injected["cot"].C2f_CoT(16, 24, 2, True, {"then": "ema"})
    assert [[type(layer) for layer in unit] for unit in block.m] == [[injected["cot"].CoTBN, injected["ema"].EMA]] * 2
    check_trains(copy.deepcopy(block), torch.randn(2, 16, 5, 6))
