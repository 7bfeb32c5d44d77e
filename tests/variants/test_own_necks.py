"""A user's own neck, as one file and as a folder with its own layer."""

import shlex
import shutil
from pathlib import Path

import pytest
import torch
from ultralytics.nn.tasks import DetectionModel

from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model

ROWS = """\
P5: [B5, 1, LAYER, [{{ W }}, 1, 1]]
{% for l in [4, 3] %}
up{{ l }}: [P{{ l + 1 }}, 1, nn.Upsample, [None, 2, nearest]]
cat{{ l }}: [[-1, B{{ l }}], 1, Concat, [1]]
P{{ l }}: [-1, {{ block(l, W) }}]
{% endfor %}
"""


@pytest.fixture
def necks(checkout):
    """The file uses a module of the catalogue, and the folder its own."""
    Path("金字塔 fpn.yaml.jinja").write_text(ROWS.replace("LAYER", "GSConv"), encoding="utf-8-sig")
    yoloinject("new", "my_fpn", "--slot", "conv")
    Path("my_fpn/neck.yaml.jinja").write_text(ROWS.replace("LAYER", "MyFpn"))
    return {"file": "金字塔 fpn.yaml.jinja", "folder": "./my_fpn"}


def neck_modules(package, name):
    return [row.module for row in load_model(Checkout(package), name).document.rows[11:-1]]


def test_a_file_finds_the_modules_that_it_needs_and_its_header_says_what_is_missing(checkout, necks):
    yaml = ["yaml", "--base", "yolo11n", "--neck", necks["file"]]
    assert "Run `yoloinject add gsconv` first" in refusal(*yaml)
    assert "has no code to add" in refusal("add", necks["file"])
    yoloinject("add", "gsconv", "--prefix", "My", "--no-verify")
    yoloinject(*yaml, "--set", "block=C2f", "--no-verify")
    name = "yolo11n-fpn-blockc2f.yaml"
    assert neck_modules(checkout, name) == ["MyGSConv", *["nn.Upsample", "Concat", "C2f"] * 2]

    Path(necks["file"]).unlink()
    assert f"there is no file {necks['file']}" in refusal("apply", name, "--no-verify")


def test_a_folder_with_code_is_injected_by_a_recipe_and_handed_over(checkout, necks, tmp_path):
    assert "Run `yoloinject add " in refusal("yaml", "--base", "yolo11n", "--neck", necks["folder"])
    Path("paper.toml").write_text('base = "yolo11n"\n[[step]]\nneck = "./my_fpn"\n')
    yoloinject("apply", "paper.toml", "--no-verify")
    assert neck_modules(checkout, "yolo11n-paper.yaml")[0] == "MyFpn"

    other = ["--target", copy_checkout(tmp_path / "other"), "--no-verify"]
    assert "needs my_fpn/" in refusal("apply", "yolo11n-paper.yaml", *other)
    yoloinject("add", "yolo11n-paper.yaml", "./my_fpn", *other)
    Path("my_fpn/neck.yaml.jinja").write_text(ROWS.replace("LAYER", "Conv"))
    assert "has changed since it was injected" in refusal("compare", "paper.toml", "--data", "none.yaml")


@pytest.mark.wide
@pytest.mark.parametrize("form", ["file", "folder"])
def test_it_goes_through_the_other_commands(checkout, necks, dataset, tmp_path, monkeypatch, form):
    Path("paper.toml").write_text(f'base = "yolo11n"\n[[step]]\nneck = "{necks[form]}"\n', encoding="utf-8")
    yoloinject("apply", "paper.toml", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--neck", necks[form], "-o", "yolo11n-mine.yaml")
    yoloinject("check", "yolo11n-mine.yaml")
    torch.save({"model": DetectionModel("yolo11n.yaml", verbose=False), "train_args": {}}, "stock.pt")
    yoloinject("weights", "yolo11n-mine.yaml", "--from", "stock.pt")
    training = ["epochs=1", "imgsz=64", "batch=4", "workers=0"]
    yoloinject("compare", "--base", "yolo11n", "--neck", necks[form], "--data", dataset, "--seeds", "1", *training)

    written = Path("yolo11n-mine.yaml").read_text(encoding="utf-8")
    again = tmp_path / "again"
    copy_checkout(again)
    (shutil.copy if form == "file" else shutil.copytree)(necks[form], again / necks[form])
    monkeypatch.chdir(again)
    for line in written.splitlines():
        if line.startswith("# again: "):
            yoloinject(*shlex.split(line)[3:])
    assert Path("yolo11n-mine.yaml").read_text(encoding="utf-8") == written


def test_a_users_block_in_a_neck_keeps_the_head(checkout):
    Path("wide.py").write_text("from ultralytics.nn.modules import C3k2\n\n\nclass C3k2_Wide(C3k2):\n    pass\n")
    Path("fpn.yaml.jinja").write_text(ROWS.replace("LAYER, [{{ W }}, 1, 1]", "C3k2_Wide, [256]"))
    yoloinject("add", "wide.py", "--no-verify")
    yoloinject("yaml", "--base", "yolov8n", "--neck", "fpn.yaml.jinja", "--no-verify")
    assert load_model(Checkout(checkout), "yolov8n-fpn.yaml").config["injected_legacy_head"] is True
