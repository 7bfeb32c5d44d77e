"""Heads whose first level differs from the source's."""

import torch

from yoloinject.probes.target import load
from yoloinject.probes.transfer.heads import line_up
from yoloinject.probes.transfer.pairing import Classes
from yoloinject.probes.transfer.rows import Row


def head_row(name, channels_by_size):
    layer = getattr(load("nn.modules"), name)(nc=2, ch=list(channels_by_size.values()))
    maps = [torch.zeros(1, channels, size, size) for size, channels in channels_by_size.items()]
    return Row(layer, name, [], in_backbone=False, is_head=True, inputs=list(range(len(maps))), arguments=(maps,))


def test_the_prototypes_of_p3_do_not_go_to_p2():
    ours, theirs = head_row("Segment", {16: 16, 8: 16}), head_row("Segment", {8: 16, 4: 16})
    line_up(ours, theirs)
    filled = {id(mine) for mine, _ in Classes({}).pair_rows(ours, theirs)}
    names = [name for name, tensor in ours.layer.named_parameters() if id(tensor) in filled]
    assert {name[:5] for name in names} == {"cv2.1", "cv3.1", "cv4.1", "dfl.c"}


def test_a_head_without_p3_keeps_the_hidden_channels_that_its_yaml_builds():
    ours, theirs = head_row("Detect", {4: 32, 2: 64}), head_row("Detect", {8: 16, 4: 32, 2: 64})
    line_up(ours, theirs)
    assert [branch[-1].in_channels for branch in ours.layer.cv3] == [32, 32]
