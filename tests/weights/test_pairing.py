from torch import nn

from yoloinject.probes.target import load
from yoloinject.probes.transfer.pairing import Classes


class GatedBottleneck(nn.Module):
    pass


def test_a_user_s_bottleneck_is_known_without_an_underscore_and_a_stock_namesake_is_not():
    blocks, classes = load("nn.modules"), Classes({})
    assert classes.alike(GatedBottleneck(), blocks.Bottleneck(8, 8))
    assert not classes.alike(blocks.GhostBottleneck(8, 8), blocks.Bottleneck(8, 8))
