"""The names that people know, wherever they type one."""

import json

import pytest

from tests.support.cli import refusal, yoloinject
from tests.support.wide import wide
from yoloinject.catalogue.entries import all_entries
from yoloinject.catalogue.manifest import GROUP_TITLES
from yoloinject.catalogue.names import entry_named, resolve

# Published methods that the catalogue lacks, each a letter or two away from one that it has.
OTHER_METHODS = [
    *("msda", "msca", "mca", "lka", "eam", "gma", "cam", "bam", "dcnv1", "DOConv", "SAConv", "RFCAConv", "FaPN"),
    *("RIFormer", "SAFF", "ESAM", "C2f_MSDA", "C2f_EAM", "C2f-LKA", "SPPF_LKA", "FPDIoU", "UIoU"),
]


def yaml(stocked, *words):
    return ("yaml", "--base", "yolov8n", "-o", "-", "--target", stocked, *words)


def rows(result):
    return [line for line in result.stdout.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize(
    ("word", "key"),
    [
        *[("slimneck", "slim"), ("Slim_Neck", "slim"), ("fasternet", "pconv"), ("C2f-Faster", "pconv")],
        *[("c3k2faster", "pconv"), ("asf", "asf"), ("nwd", "loss"), ("CBAM-paper", "cbam_paper"), ("Bi-FPN", "bifpn")],
        *[("SPD\u2011Conv", "spd"), ("akconv", "ldconv"), ("GAM_Attention", "gam"), ("coord att", "ca")],
    ],
)
def test_a_word_means_its_entry(word, key):
    assert entry_named(word).key == key


@pytest.mark.parametrize("entry", all_entries(), ids=lambda entry: entry.key)
def test_each_name_of_an_entry_leads_to_it_and_no_namesake_does(entry):
    manifest = entry.manifest
    for name in (entry.key, *manifest.class_names, *manifest.other_names):
        assert resolve(name).entry == entry, name
    assert not [name for name in manifest.namesakes if resolve(name)]
    assert not [name for name, text in manifest.other_names.items() if "so it is a different" in text]


@pytest.mark.parametrize("word", OTHER_METHODS)
def test_another_method_is_never_offered_as_a_correction(word, stocked):
    target = ("--target", stocked)
    asked = [("add", word, "--dry-run", *target), ("show", word), yaml(stocked, "--module", word)]
    for message in (refusal(*words) for words in asked):
        assert "in the catalogue" in message and "add FILE.py" in message and "Did you mean" not in message


@pytest.mark.parametrize("word", ["FaPN", *map(wide, ("msda", "UIoU", "C2f_EAM"))])
def test_nor_by_any_other_command(word, stocked, tmp_path):
    asked = [yaml(stocked, option, word) for option in ("--neck", "--head", "--loss")]
    asked += [yaml(stocked, "--neck", "ccfm", "--set", f"block={word}"), ("remove", word, "--target", stocked)]
    messages = [refusal(*words) for words in asked] + [yoloinject("list", word).output]
    path = tmp_path / "yolov8n-paper.yaml"
    path.write_text(f"nc: 2\nbackbone:\n  - [-1, 1, {word}, [16]]\nhead:\n  - [[0], 1, Detect, [nc]]\n")
    messages.append(yoloinject("check", path, "--target", stocked, "--no-cost", code=1).output)
    assert not [message for message in messages if "Did you mean" in message]


@pytest.mark.parametrize(("word", "meant"), [("cbma", "cbam"), ("dysmaple", "dysample"), ("C2f_Fatser", "C2f_Faster")])
def test_swapped_letters_get_a_hint_with_the_full_title(word, meant):
    assert f"Did you mean {meant} ({entry_named(meant).manifest.title})?" in refusal("show", word)


def test_a_namesake_is_explained_and_not_accepted(stocked):
    for words in (("add", "se-attention", "--dry-run", "--target", stocked), yaml(stocked, "--module", "SEAttention")):
        assert "has no biases, so it is a different function" in refusal(*words)


@pytest.mark.parametrize(
    ("typed", "usual"),
    [
        ("--module FasterNet", "--module pconv"),
        ("--module c2f-faster", "--module C2f_Faster"),
        ("--module context-guided-down --replace down", "--module ContextGuidedBlock_Down --replace down"),
        ("--module ghost_conv", "--module GhostConv"),
        ("--module A-Down", "--module adown"),
        ("--module pconv --set then=Coord-Att", "--module pconv --set then=ca"),
        ("--neck Slim_neck", "--neck slim"),
        ("--head lscd-head", "--head lscd"),
        ("--loss Wise_IoU", "--loss wiou"),
    ],
)
def test_any_name_gives_the_same_model(typed, usual, stocked):
    assert rows(yoloinject(*yaml(stocked, *typed.split()))) == rows(yoloinject(*yaml(stocked, *usual.split())))


def test_a_nested_name_gives_the_options_that_build_it(stocked):
    assert "`--module pconv --set then=ema`" in refusal(*yaml(stocked, "--module", "C2f-Faster-EMA"))


def test_add_yaml_apply_and_remove_take_a_paper_s_name_and_say_what_it_gives(checkout):
    assert "add pconv" in refusal("yaml", "--base", "yolov8n", "--module", "fasternet")
    assert "Only its block" in yoloinject("add", "fasternet", "--prefix", "My", "--no-verify").stderr
    assert "Only its block" in yoloinject(*yaml(checkout, "--module", "fasternet")).stderr
    assert "MyC2f_Faster" in yoloinject(*yaml(checkout, "--module", "C2f-Faster")).stdout
    recipe = checkout.parent / "paper.toml"
    recipe.write_text('base = "yolov8n"\n[[step]]\nneck = "slimneck"\nmodule = "Faster-Net"\n', encoding="utf-8")
    yoloinject("apply", recipe, "--no-verify")
    yoloinject("remove", "C2f-Faster", "VoV-GSCSP")
    assert not list(checkout.glob("nn/modules/injected_*"))


@pytest.mark.parametrize(
    ("word", "key"), [("c2f-faster", "pconv"), ("slim_neck", "slim"), ("HS FPN", "hsfpn"), ("wise_iou", "wiou")]
)
def test_list_finds_a_name_in_any_style(word, key):
    assert key in [entry["key"] for entry in json.loads(yoloinject("list", word, "--json").stdout)]


def test_list_has_every_entry_under_the_title_of_its_kind():
    groups = yoloinject("list").stdout.split("\n\n")
    for entry in all_entries():
        [group] = [group for group in groups if group.startswith(GROUP_TITLES[entry.manifest.group])]
        assert f"\n  {entry.key} " in group


@pytest.mark.parametrize("word", ["mobilenetv3", "resnet18", "Swin", "ConvNeXt", "RepViT", "EfficientViT"])
def test_a_backbone_s_name_leads_to_timm(word):
    message = refusal("show", word)
    assert "`yoloinject add timm`" in message and f"--backbone {word.lower()}" in message
    assert "\n  timm " in yoloinject("list", word).stdout


def test_what_follows_a_block_s_name_means_its_entry():
    with_suffix = [entry for entry in all_entries() if entry.manifest.suffix]
    assert [entry_named(entry.manifest.suffix) for entry in with_suffix] == with_suffix
    assert "three rows before the stock head" in resolve("Detect_ASFF").note


@pytest.mark.parametrize("word", ["", "P2", "p3-p6", "levels", "small objects"])
def test_list_mentions_the_levels(word):
    assert "--levels P2-P5" in yoloinject("list", word).stdout
