"""Each entry inside each of its host blocks, as `add` writes them."""

import copy
import pickle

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


NESTING = [
    pytest.param(entry, hosting, id=f"{entry.key}-{hosting.form}")
    for entry in ENTRIES
    for hosting in entry.manifest.hosting
    if hosting.form != "attach"
]


@pytest.mark.parametrize(("entry", "hosting"), NESTING)
def test_then_puts_attention_in_every_unit(injected, entry, hosting):
    file, host = injected[entry.key], hosting.host_names[0]
    arguments = (128, 128, 2) if host == "C2PSA" else (16, 32, 2, True)
    block = getattr(file, f"{host}_{entry.manifest.suffix}")(*arguments, {"then": "se"})
    gates = [[layer for layer in unit.modules() if isinstance(layer, injected["se"].SE)] for unit in block.m]
    assert [len(each) for each in gates] == [1, 1]
    x = torch.randn(2, arguments[0], 5, 6)
    check_trains(scramble(block), x)
    with torch.no_grad():
        expected = block.eval()(x)
        assert torch.equal(pickle.loads(pickle.dumps(block))(x), expected)
        assert error(fuse(block)(x), expected) < 1e-4


def test_every_attention_module_goes_inside_a_unit(injected):
    keys = [entry.key for entry in ENTRIES if entry.manifest.group == "attention"]
    assert {"ema", "cbam", "cra"} <= set(keys)
    for key in keys:
        block = injected["pconv"].C2f_Faster(16, 32, 1, True, {"then": key})
        assert check_trains(block, torch.randn(2, 16, 5, 6)).shape == (2, 32, 5, 6), key


def test_c2f_faster_ema_has_its_attention_on_the_branch_before_the_shortcut(injected):
    block = scramble(injected["pconv"].C2f_Faster(16, 32, 1, True, {"then": "ema"})).eval()
    [unit], x = block.m, torch.randn(2, 16, 5, 6)
    mlp, attention = unit.mlp
    assert type(attention) is injected["ema"].EMA
    assert torch.equal(unit(x), x + attention(mlp(unit.pconv(x))))


def test_a_tail_has_its_attention_before_the_bottlenecks_shortcut(injected):
    block = scramble(injected["repconv"].C2f_RepConv(16, 32, 1, True, {"then": "se"})).eval()
    [unit], x = block.m, torch.randn(2, 16, 5, 6)
    convolution, attention = unit.cv2
    assert torch.equal(unit(x), x + attention(convolution(unit.cv1(x))))


@pytest.mark.parametrize("key", ["removed", "spd"])
def test_then_names_what_is_missing(injected, key):
    with pytest.raises(ValueError, match=f"then: {key} names no injected attention module"):
        injected["pconv"].C2f_Faster(16, 32, 1, True, {"then": key})


def test_cot_then_follows_each_unit_with_attention(injected):
    block = injected["cot"].C2f_CoT(16, 24, 2, True, {"then": "ema"})
    assert [[type(layer) for layer in unit] for unit in block.m] == [[injected["cot"].CoTBN, injected["ema"].EMA]] * 2
    check_trains(copy.deepcopy(block), torch.randn(2, 16, 5, 6))
