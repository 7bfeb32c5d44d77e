import subprocess
import sys

import pytest

from yoloinject.catalogue.entries import keys
from yoloinject.catalogue.losses import NamedLoss, find_loss, find_modifier, loss_names, loss_pages
from yoloinject.modules.loss.options import BOX_LOSSES, CLASS_LOSSES, MODIFIER_OPTIONS, MODIFIERS, read_losses


@pytest.mark.parametrize(
    ("word", "kind", "name", "options"),
    [
        ("wiou", "box", "wiou", {}),
        ("WIoUv3", "box", "wiou", {"version": 3}),
        ("WIoU-v1", "box", "wiou", {"version": 1}),
        ("Wise-IoU", "box", "wiou", {}),
        ("Wise–IoU v2 loss", "box", "wiou", {"version": 2}),
        ("PIoUv2", "box", "piou2", {}),
        ("Shape-IoU", "box", "shape_iou", {}),
        ("Focal-EIoU", "box", "focal_eiou", {}),
        ("NWD_Loss", "box", "nwd", {}),
        ("VFL", "cls", "varifocal", {}),
        ("QFL", "cls", "quality_focal", {}),
        ("SlideLoss", "cls", "slide", {}),
        ("Focal Loss", "cls", "focal", {}),
        ("Inner-IoU", "box", "iou", {"inner": 0.7}),
        ("Inner-MPDIoU", "box", "mpdiou", {"inner": 0.7}),
        ("Focaler-WIoU", "box", "wiou", {"focaler": [0, 0.95]}),
        ("Focaler-EIoU", "box", "eiou", {"focaler": [0, 0.95]}),
        ("Wise-MPDIoU", "box", "mpdiou", {"wise": 3}),
        ("Focal-SIoU", "box", "siou", {"focus": 0.5}),
        ("Alpha-CIoU", "box", "ciou", {"alpha": 3}),
        ("α-CIoU", "box", "ciou", {"alpha": 3}),
        ("NWD-CIoU", "box", "ciou", {"nwd": 0.5}),
        ("Inner-Wise-MPDIoU", "box", "mpdiou", {"inner": 0.7, "wise": 3}),
        ("Inner-WIoUv2", "box", "wiou", {"version": 2, "inner": 0.7}),
        ("Inner-Wise-IoU", "box", "wiou", {"inner": 0.7}),
        ("Wise-Inner-IoU", "box", "wiou", {"inner": 0.7}),
    ],
)
def test_papers_spellings(word, kind, name, options):
    assert find_loss(word) == NamedLoss(kind, name, options)
    assert options.items() <= getattr(read_losses({kind: {"name": name, **options}}), kind).options.items()


@pytest.mark.parametrize("word", ["", "loss", "inner", "WIoUv4", "Inner-Slide", "Inner-Inner-CIoU", "wiou+slide"])
def test_other_words_are_no_loss(word):
    assert find_loss(word) is None


def test_every_name_finds_its_loss_and_none_is_a_modules_key():
    assert len(loss_names()) == 17
    assert [find_loss(name).name for name in loss_names()] == loss_names()
    assert [key for key in keys() if find_loss(key) or find_modifier(key)] == ["focal"]  # which means both


def test_a_caller_may_change_the_options_that_it_gets():
    find_loss("Focaler-IoU").options["focaler"][1] = 0.5
    assert find_loss("Focaler-IoU").options == {"focaler": [0, 0.95]}


def test_the_pages_describe_exactly_the_losses_and_options_that_exist():
    pages = loss_pages()
    modifiers = {name: MODIFIER_OPTIONS.get(name, {}) for name in MODIFIERS}
    for described, real in (pages.box, BOX_LOSSES), (pages.cls, CLASS_LOSSES), (pages.modifiers, modifiers):
        assert [(name, list(page.options)) for name, page in described.items()] == [
            (name, list(options)) for name, options in real.items()
        ]


def test_the_tool_reads_losses_without_torch():
    code = "import sys, yoloinject.catalogue.losses as it; print(it.find_loss('VFL').name, 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["varifocal", "False"]
