from types import SimpleNamespace

from torch import nn

from tests.support.subjects import source
from yoloinject.probes.target import load
from yoloinject.probes.transfer.pairing import Classes


class GatedBottleneck(nn.Module):
    pass


def test_a_user_s_bottleneck_is_known_without_an_underscore_and_a_stock_namesake_is_not():
    blocks, classes = load("nn.modules"), Classes({})
    assert classes.alike(GatedBottleneck(), blocks.Bottleneck(8, 8))
    assert not classes.alike(blocks.GhostBottleneck(8, 8), blocks.Bottleneck(8, 8))


def test_dcnv2_gets_the_kernel_and_the_norm_of_a_conv():
    ours, theirs = source("dcnv2").DCNv2(8, 16), load("nn.modules").Conv(8, 16, 3)
    rows = (SimpleNamespace(is_head=False, blocks=[each]) for each in (ours, theirs))
    partners = {id(mine): its for mine, its in Classes({}).pair_rows(*rows)}
    arrived = [name for name, tensor in ours.state_dict(keep_vars=True).items() if id(tensor) in partners]
    assert arrived == list(theirs.state_dict())
    assert partners[id(ours.conv.weight)] is theirs.conv.weight
