import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.backbones import BACKBONES, TINY
from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from yoloinject.probe_process import environment

SWIN = "swin_tiny_patch4_window7_224"
SMALL_SWIN = {"embed_dim": "24", "depths": "[1,1,1,1]"}
# Each base, with the strides that it reads, the rows that stay in its backbone, and whether it clears `legacy`.
FAMILIES = {
    "yolov3-tiny": ([16, 32], [], False),
    "yolov5n": ([8, 16, 32], ["SPPF"], False),
    "yolov6n": ([8, 16, 32], ["SPPF"], False),
    "yolov8n-p2": ([4, 8, 16, 32], ["SPPF"], False),
    "yolov8n-p6": ([8, 16, 32], ["Conv", "C2f", "SPPF"], False),
    "yolov8n-worldv2": ([8, 16, 32], ["SPPF"], False),
    "yolov9t": ([8, 16, 32], ["SPPELAN"], False),
    "yolov10n": ([8, 16, 32], ["SPPF", "PSA"], True),
    "yolo11n-seg": ([8, 16, 32], ["SPPF", "C2PSA"], True),
    "yolo11n-pose": ([8, 16, 32], ["SPPF", "C2PSA"], True),
    "yolo11n-obb": ([8, 16, 32], ["SPPF", "C2PSA"], True),
    "yolo11n-cls": ([32], [], True),
    "yolo12n": ([8, 16, 32], [], True),
    "yolo26n": ([8, 16, 32], ["SPPF", "C2PSA"], True),
    "rtdetr-l": ([8, 16, 32], [], False),
}
REFUSED = {
    "resnet81": ({}, "Did you mean resnet18"),
    "MobileNetV4": ({}, "Did you mean mobilenetv4_conv"),
    "resnet18.no_such_tag": ({}, "no_such_tag"),
    "hf-hub:timm/resnet18": ({}, "not the name of a timm model"),
    "efficientvit_m0": ({}, "has maps at the strides [16, 32, 64], not [8, 16, 32]"),
    "test_efficientnet": ({"pad_type": "valid"}, "does not take images of every size"),
    "test_byobnet": ({"drop_paht_rate": "0.1"}, "drop_paht_rate"),
    "resnet10t": ({"pretrained": "true"}, "weights --backbone"),
    "resnet14t": ({"strides": "[8]"}, "not an option of a timm model"),
    "resnet26t": ({"drop_path_rate": "{1, 2}"}, "cannot be written in a yaml"),
}
REQUESTS = {
    "resnet18": {"backbone": "resnet18"},
    **{base: {"base": base} for base in FAMILIES},
    **{name: {"backbone": name, "settings": settings} for name, (settings, _) in REFUSED.items()},
    "swin": {"backbone": SWIN, "settings": SMALL_SWIN},
    "merges": {"backbone": "repghostnet_050"},
    "no weights": {"backbone": "starnet_s050"},
    "P2-P4": {"levels": "P2-P4"},
    "trimmed": {"levels": "P2-P4", "trim_backbone": True},
    "slim": {"backbone": "resnet18", "neck": "slim"},
    "settings": {
        "modules": ["se"],
        "insert": ["before:SPPF"],
        "settings": {"reduction": "4", "drop_path_rate": "1e-5"},
    },
    "text": {"settings": {"act_layer": "gelu"}},
    "places": {"modules": ["se"], "insert": ["after:P3,P5,neck:P4", "before:Detect"]},
    "loss": {"losses": ["wiou"]},
    "again": {"base": "yolo11n-resnet18.yaml"},
    "by hand": {"base": "by-hand.yaml"},
    "added": {"base": "added.yaml"},
}
BY_HAND = """\
nc: 1
backbone:
  - [-1, 1, Timm, [[256, 512], {name: resnet18, strides: [16, 32], legacy: False}]]
  - [0, 1, Pick, [0]]
  - [0, 1, Pick, [1]]
  - [-1, 1, SE, []]
head:
  - [[1, 3], 1, Detect, [nc]]
"""
ADDED = """\
nc: 1
backbone:
  - [-1, 1, Conv, [16, 8, 8, 0]]
head:
  - [-1, 1, Conv, [16]]
  - [[0, 1], 1, BiFPN_Add, []]
  - [[2], 1, Detect, [nc]]
"""


def in_one_process(package, folder, requests, first_rows):
    requests = {name: {"base": "yolo11n", "backbone": TINY, **options} for name, options in requests.items()}
    script = Path(__file__).with_name("with_timm.py")
    command = [sys.executable, script, package, json.dumps(requests), json.dumps(first_rows)]
    result = subprocess.run(command, cwd=folder, env=environment(package), capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return json.loads(result.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def made(stocked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbones")
    (folder / "by-hand.yaml").write_text(BY_HAND)
    (folder / "added.yaml").write_text(ADDED)
    options = {"strides": [8, 16, 32], "legacy": False}
    first_rows = {name: [channels[1:], {"name": name, **options}] for name, (channels, *_) in BACKBONES.items()}
    return in_one_process(stocked, folder, REQUESTS, first_rows)


def modules(rows):
    return [row[2] for row in rows]


def test_the_rows_of_yolo11n_with_resnet18(made):
    variant = made["resnet18"]
    assert variant["rows"][0] == [
        -1,
        1,
        "Timm",
        [[128, 256, 512], {"name": "resnet18", "strides": [8, 16, 32], "legacy": False}],
    ]
    assert variant["rows"][1:5] == [
        [-1, 1, "Pick", [0]],
        [0, 1, "Pick", [1]],
        [0, 1, "Pick", [2]],
        [-1, 1, "SPPF", [1024, 5]],
    ]
    assert [variant["rows"][index][0] for index in (7, 10, 16, 18)] == [[-1, 2], [-1, 1], [-1, 5], [11, 14, 17]]
    assert variant["notes"] == [
        "freeze=1 freezes resnet18. freeze=6 freezes the whole backbone, where yolo11n needs freeze=11."
    ]
    assert (variant["name"], variant["warnings"]) == ("yolo11n-resnet18.yaml", [])


def test_the_parameters_of_yolo11n_with_each_backbone(made):
    assert made["counts"] == {name: whole for name, (*_, whole) in BACKBONES.items()}


@pytest.mark.parametrize("base", FAMILIES)
def test_every_family_and_task(made, base):
    strides, kept, clears_legacy = FAMILIES[base]
    backbone = made[base]["config"]["backbone"]
    assert modules(backbone) == ["Timm", *["Pick"] * len(strides), *kept]
    assert backbone[0][3][1] == {"name": TINY, "strides": strides} | ({"legacy": False} if clears_legacy else {})


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_work_is_refused_with_the_reason(made, name):
    assert REFUSED[name][1] in made[name]["refusal"]


def test_a_neck_that_needs_the_old_channels_is_refused(made):
    assert "do not run with the channels of" in made["added"]["refusal"]


def test_swin_is_freed_from_its_one_size(made):
    assert made["swin"]["rows"][0][3][1]["strict_img_size"] is False


def test_side_effects_are_said(made):
    assert "SPPF loses its shortcut: it now gets 96 channels and gives 256" in made["yolo26n"]["warnings"][0]
    assert "training form" in made["merges"]["warnings"][0]
    assert "publishes no weights" in made["no weights"]["notes"][0]
    assert "freeze=7 freezes the whole backbone" in made["settings"]["notes"][-1]


def test_the_strides_follow_the_levels(made):
    assert made["P2-P4"]["rows"][0][3][1]["strides"] == [4, 8, 16, 32]
    assert made["trimmed"]["rows"][0][3][1]["strides"] == [4, 8, 16]


def test_the_head_keeps_its_type_when_no_block_that_chose_it_is_left(made):
    assert "C3k2" not in modules(made["slim"]["rows"])
    assert made["slim"]["parameters"] == 12_852_368


def test_settings_that_no_other_part_has_go_to_timm_as_data(made):
    first, *_, gate = made["settings"]["rows"][:5]
    assert first[3][1]["drop_path_rate"] == 1e-5 and "reduction" not in first[3][1]
    assert gate[2] == "SE" and gate[3][-1] == 4
    assert made["text"]["rows"][0][3][1]["act_layer"] == "gelu"


def test_places_keep_their_meaning(made):
    rows = modules(made["places"]["rows"])
    assert rows[:7] == ["Timm", "Pick", "SE", "Pick", "Pick", "SE", "SPPF"]
    assert rows[-4:] == ["SE", "SE", "SE", "Detect"]


def test_another_loss_still_has_its_guard(made):
    assert "Conv_needs_injected_loss" in modules(made["loss"]["rows"])


def test_one_timm_backbone_replaces_another(made):
    assert made["again"]["rows"][0][3][1] == {"name": TINY, "strides": [8, 16, 32], "legacy": False}
    assert made["again"]["rows"][1:] == made["resnet18"]["rows"][1:]
    assert modules(made["by hand"]["rows"]) == ["Timm", "Pick", "Pick", "Detect"]
    assert made["by hand"]["rows"][0][3][1] == {"name": TINY, "strides": [16, 32], "legacy": False}
    assert made["by hand"]["warnings"] == ["SE was in the old backbone, so it is removed too."]


def test_an_old_release_takes_it_and_is_restored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = copy_checkout(tmp_path, "8.0.136")
    original = snapshot(package)
    assert "add timm" in refusal("yaml", "--base", "yolov8n", "--backbone", TINY)
    assert "2 new classes build and run" in yoloinject("add", "timm", "--prefix", "My").stderr
    printed = yoloinject("yaml", "--base", "yolov8n", "--backbone", TINY, "-o", "yolov8n-tiny.yaml").stderr
    assert "MyTimm" in printed and "yolov8n-tiny.yaml --backbone --from yolov8n.pt" in printed
    yoloinject("remove", "--all")
    assert snapshot(package) == original


def test_a_classifier_is_refused_where_its_images_are_normalised_already(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_checkout(tmp_path, "8.0.0")
    yoloinject("add", "timm", "--no-verify")
    assert "would do so again" in refusal("yaml", "--base", "yolov8n-cls", "--backbone", TINY)


def test_a_missing_timm_is_named_with_its_install_command(checkout, tmp_path, monkeypatch):
    (tmp_path / "timm.py").write_text("raise ModuleNotFoundError(\"No module named 'timm'\")")
    monkeypatch.setattr("yoloinject.plan.verify.can_import", lambda python, package: False)
    assert "-m pip install timm" in yoloinject("add", "timm").stderr
    assert "-m pip install timm" in refusal("yaml", "--base", "yolo11n", "--backbone", TINY)
    assert not list(tmp_path.glob("*.yaml"))
