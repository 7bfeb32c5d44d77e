"""What a fingerprint cannot see: initial weights, training-only behaviour, and the traps of the usual copies."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv

from tests.modules.support import error
from tests.support.subjects import fuse, scramble, source


def deviation(tensor):
    return pytest.approx(float(tensor.detach().std()), rel=0.1)


def test_gc_starts_as_the_identity():
    module, x = source("gc").ContextBlock(1024), torch.randn(2, 1024, 3, 4)
    assert torch.equal(module(x), x)
    assert deviation(module.score.weight) == math.sqrt(2 / 1024)


def test_sa_starts_as_a_constant_gate_and_interleaves_the_halves():
    x = torch.randn(2, 40, 3, 4)
    order = [i + half for i in range(20) for half in (0, 20)]
    assert error(source("sa").ShuffleAttention(40)(x), x[:, order] / (1 + math.exp(-1))) < 1e-6


@pytest.mark.parametrize(("c", "groups"), [(8, 4), (24, 6), (40, 5), (64, 8), (72, 6)])
def test_sa_takes_the_largest_group_count_that_fits(c, groups):
    assert groups == source("sa").ShuffleAttention(c).G


def test_cra_initial_weights():
    module = source("cra").ChannelReductionAttention(256)
    for layer in (module.q, module.k, module.v, module.proj):
        assert deviation(layer.weight) == 0.02
    assert deviation(module.sr.weight) == math.sqrt(2 / 256)
    assert not module.sr.bias.any()
    assert not module.proj.bias.any()


def test_cra_is_the_same_without_fused_attention(monkeypatch):
    module, x = scramble(source("cra").ChannelReductionAttention(24)), torch.randn(2, 24, 7, 6)
    expected = module(x)
    monkeypatch.delattr(F, "scaled_dot_product_attention")
    assert error(module(x), expected) < 1e-5


@pytest.mark.parametrize(("key", "name"), [("cot", "CoTBN"), ("cra", "Bottleneck_CRA")])
def test_the_shortcut_adds_the_input_where_the_widths_agree(key, name):
    unit, x = getattr(source(key), name), torch.randn(2, 16, 5, 4)
    added, plain = unit(16, 16, True).eval(), unit(16, 16, False).eval()
    plain.load_state_dict(added.state_dict())
    assert torch.equal(added(x), x + plain(x))
    assert unit(16, 24, True)(x).shape == (2, 24, 5, 4)


def test_sk_initial_weights():
    module = source("sk").SK(256)
    assert deviation(module.near.conv.weight) == math.sqrt(2 / (8 * 9))
    assert deviation(module.far.conv.weight) == math.sqrt(2 / (8 * 9))
    assert deviation(module.squeeze.weight) == 0.01
    assert deviation(module.select.weight) == 0.01


def test_odconv_initial_weights():
    module = source("odconv").ODConv2d(256, 128, 3)
    for kernel in module.weight.chunk(4):
        assert deviation(kernel) == math.sqrt(2 / (128 * 9))
    assert deviation(module.squeeze.weight) == math.sqrt(2 / 16)
    assert deviation(module.input_gate.weight) == math.sqrt(2 / 256)
    assert not module.input_gate.bias.any()


def test_odconv_omits_pointless_heads():
    module = source("odconv").ODConv2d(16, 16, 1, groups=16, kernel_num=1)
    assert (module.output_gate, module.tap_gate, module.kernel_mix) == (None, None, None)
    assert module(torch.randn(2, 16, 3, 4)).shape == (2, 16, 3, 4)


def test_odconv_normalises_a_batch_of_one_with_the_running_statistics():
    module, x = scramble(source("odconv").ODConv2d(16, 16, 3)), torch.randn(1, 16, 5, 4)
    assert torch.equal(module.train()(x), module.eval()(x))


def test_wtconv_initial_scales():
    module = source("wtconv").WTConv2d(8, 8, levels=2)
    assert module.base.scale.tolist() == [1] * 8
    for level in module.wavelets:
        assert level.scale.tolist() == pytest.approx([0.1] * 32)


def test_nam_sends_no_gradient_through_its_shares():
    module, x = scramble(source("nam").NAM(8)).eval(), torch.randn(2, 8, 3, 4)
    shares = torch.tensor((module.bn.weight.abs() / module.bn.weight.abs().sum()).tolist())
    outputs = module(x), x * (shares[:, None, None] * module.bn(x)).sigmoid()
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), module.bn.weight) for y in outputs))


def test_nam_with_all_scales_zero_halves_its_input():
    module, x = source("nam").NAM(8), torch.randn(2, 8, 3, 4)
    nn.init.zeros_(module.bn.weight)
    assert torch.equal(module(x), x / 2)


@pytest.mark.parametrize(("key", "name", "widths"), [("pconv", "FasterBlock", (8, 8)), ("star", "StarBlock", (8,))])
def test_drop_path_drops_whole_samples_and_rescales_the_rest(key, name, widths):
    module, x = getattr(source(key), name)(*widths, drop_path=0.25).eval(), torch.randn(1000, 8, 2, 2)
    branch = module(x) - x
    module.training = True  # the batch norms stay as they were
    trained = module(x) - x
    kept = trained.flatten(1).any(1)
    assert float(kept.float().mean()) == pytest.approx(0.75, abs=0.05)
    assert error(trained[kept], branch[kept] / 0.75) < 1e-5


def test_drop_path_defaults():
    assert (source("pconv").FasterBlock(8, 8).drop_path, source("star").StarBlock(8).drop_path) == (0.1, 0)


def test_fasterblock_changes_width_first():
    assert source("pconv").FasterBlock(8, 24)(torch.randn(2, 8, 3, 4)).shape == (2, 24, 3, 4)


@pytest.mark.parametrize("options", [{}, {"style": "pl"}, {"dyscope": True}, {"scale": 3}], ids=str)
def test_dysample_starts_as_bilinear_upsampling(options):
    module, x = source("dysample").DySample(64, **options), torch.randn(2, 64, 7, 10)
    expected = F.interpolate(x, scale_factor=module.scale, mode="bilinear")
    assert error(module(x), expected) < 0.01
    nn.init.zeros_(module.offset.weight)
    assert error(module(x), expected) < 1e-5


def test_dysample_tells_positions_apart_in_bf16():
    module, x = source("dysample").DySample(8), torch.randn(1, 8, 80, 80)
    expected = module(x)
    assert error(module.bfloat16()(x.bfloat16()), expected) < 0.01


@pytest.mark.parametrize("spread", [4, 300])
def test_simam_does_not_overflow_fp16(spread):
    module, x = source("simam").SimAM(4), spread * torch.randn(1, 4, 80, 80)
    assert error(module(x.half()), module(x)) < 0.002


def test_simam_adds_e_lambda_to_the_variance():
    x = torch.tensor([[[[-1.0, 1.0]]]])  # each square is 1, and the variance is 2
    assert error(source("simam").SimAM(1, e_lambda=3.0)(x), x / (1 + math.exp(-0.55))) < 1e-6


def test_scconv_is_accurate_in_bf16():
    module, x = source("scconv").ScConv(256), torch.randn(1, 256, 10, 10)
    expected = module(x)
    assert error(module.bfloat16()(x.bfloat16()), expected) < 0.02


@pytest.mark.parametrize(("key", "name"), [("spd", "SPDConv"), ("hwd", "HWD")])
def test_odd_maps_are_padded_with_zeros_at_the_bottom_and_right(key, name):
    module, x = getattr(source(key), name)(8, 8).eval(), torch.randn(1, 8, 5, 7)
    assert error(module(x), module(F.pad(x, (0, 1, 0, 1)))) < 1e-6


def test_bifpn_starts_with_equal_shares():
    a, b = torch.randn(2, 1, 4, 3, 3)
    assert error(source("bifpn").BiFPN_Add(2)([a, b]), (a + b) / 2.0001) < 1e-6
    assert error(source("bifpn").BiFPN_Concat(2)([a, b]), torch.cat((a, b), 1) / 2.0001) < 1e-6


@pytest.mark.parametrize("level", [0, 1, 2])
def test_asff_takes_widths_that_do_not_double_and_odd_maps(level):
    x = [torch.randn(1, 16, 13, 21), torch.randn(1, 32, 7, 11), torch.randn(1, 32, 4, 6)]
    assert source("asff").ASFF([16, 32, 32], level)(x).shape == x[2 - level].shape


@pytest.mark.parametrize("call", ["ca.CoordAtt(16)", "caa.CAA(16)", "gam.GAM(16)", "hwd.HWD(16, 16)", "sk.SK(16)"])
def test_a_yamls_activation_leaves_the_papers_own_alone(call, monkeypatch):
    monkeypatch.setattr(Conv, "default_act", nn.Tanh())
    key, _, build = call.partition(".")
    assert Conv.default_act not in list(eval(build, dict(vars(source(key)))).modules())


def test_odconv_follows_a_yamls_activation_like_the_conv_it_replaces(monkeypatch):
    monkeypatch.setattr(Conv, "default_act", nn.Tanh())
    assert source("odconv").ODConv(8, 8).act is Conv.default_act


@pytest.mark.parametrize(
    "call", ["ca.CoordAtt(16)", "cbam_paper.CBAMPaper(16)", "gam.GAM(16)", "hwd.HWD(8, 8)", "rfaconv.RFAConv(8, 8)"]
)
def test_fuse_folds_the_norms_that_the_papers_leave_bare(call):
    key, _, build = call.partition(".")
    fused = fuse(eval(build, dict(vars(source(key)))))
    assert not [layer for layer in fused.modules() if isinstance(layer, nn.BatchNorm2d)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("asff.ASFF([8, 16, 32, 64], 0)", "exactly three"),
        ("asff.ASFF([8, 16, 32], 3)", "level"),
        ("bifpn.BiFPN_Add(2)([torch.ones(1, 1, 1, 1)] * 3)", "2 inputs and got 3"),
        ("bifpn.BiFPN_Concat(3)([torch.ones(1, 1, 1, 1)] * 2)", "3 inputs and got 2"),
        ("dysample.DySample(6, style='pl')", "4 divides"),
        ("gsconv.GSConv(8, 7)", "even output"),
        ("gsconv.GSBottleneck(6, 6)", "even hidden"),
        ("gsconv.VoVGSCSP(6, 6)", "even hidden"),
        ("lska.LSKA(8, 9)", "k_size"),
        ("odconv.ODConv(8, 8, g=3)", "3 groups"),
        ("pconv.FasterBlock(8, 8, drop_path=1)", "drop_path"),
        ("sa.ShuffleAttention(7)", "even width"),
        ("scconv.ScConv(7)", "even width"),
        ("wtconv.WTConv2d(8, 16)", "keeps the width"),
    ],
)
def test_impossible_requests_are_named(call, message):
    key, _, build = call.partition(".")
    with pytest.raises(ValueError, match=message):
        eval(build, dict(vars(source(key))))
