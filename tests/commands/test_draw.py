import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from PIL import Image

from tests.study.tiny import CONFIG, TINY
from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from yoloinject import Project, extras
from yoloinject.errors import Refusal
from yoloinject.figures.diagram.network import IMAGE, Network, Node
from yoloinject.figures.diagram.painting import paint
from yoloinject.figures.files import write_picture
from yoloinject.figures.saving import without_font
from yoloinject.handover.stored_yaml import model_name
from yoloinject.probes.checkpoints import write_checkpoint
from yoloinject.probes.models import build

NAME = "模型 $a^2$ & 'b'"
NETWORK = Network(
    f"{NAME} <i>",
    {
        IMAGE: Node(IMAGE, "Backbone", "image", "Image", ("3×64×64",), (), (1,)),
        0: Node(0, "Head", "head", "注意力", ("10",), (IMAGE,), (1,), mark="new"),
    },
    base="$x$",
)


def words_in(svg):
    return {text.strip() for text in ElementTree.fromstring(svg).itertext()}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = copy_checkout(tmp_path_factory.mktemp("checkout"))
    yoloinject("add", "se", "--target", package, "--no-verify")
    return package


@pytest.fixture
def here(tmp_path, monkeypatch, package):
    """A folder with tiny.yaml and its variant, and the options that a command needs there."""
    monkeypatch.chdir(tmp_path)
    Path("tiny.yaml").write_text(TINY)
    Project(package).yaml(base="tiny.yaml", module="se", insert="after:3", output="mine.yaml")
    return ["--target", package, "--imgsz", 64]


def test_a_variant_is_marked_against_the_base_in_its_header(here):
    shutil.move("mine.yaml", f"{NAME}.yaml")
    assert "with tiny: 1 new, 0 changed and 0 removed rows" in yoloinject("draw", f"{NAME}.yaml", *here).stderr
    assert {NAME, "SE", "16×8×8", "not in tiny", "Backbone", "Head"} <= words_in(Path(f"{NAME}.svg").read_bytes())


def test_a_lost_base_costs_only_the_marks_and_a_notebook_shows_the_picture(here, package):
    Path("tiny.yaml").unlink()
    before = snapshot(Path.cwd())
    diagram = Project(package).draw("mine.yaml", imgsz=64)
    assert diagram.warnings == ["No rows are marked, because the base tiny.yaml is not here. Name one with --base."]
    assert "SE" in words_in(diagram._repr_svg_())
    assert (diagram.new, diagram.path, snapshot(Path.cwd())) == ([], None, before)


def test_a_pruned_checkpoint_shows_its_real_channels(here, package):
    model = build(CONFIG, classes=2)
    first, second = model.model[:2]
    first.conv, first.bn = torch.nn.Conv2d(3, 11, 3, 2, 1), torch.nn.BatchNorm2d(11)
    second.conv = torch.nn.Conv2d(11, 16, 3, 2, 1)
    Path("甲/weights").mkdir(parents=True)
    write_checkpoint(model.half(), "甲/weights/best.pt")
    Path("other.yaml").write_text(TINY.replace("C2f", "C3", 1))
    diagram = Project(package).draw("甲/weights/best.pt", output="best.png", base="other.yaml", imgsz=64)
    assert {"甲", "2 classes", "11×32×32", f"{4 + 2}×{8 * 8 + 4 * 4}"} <= words_in(diagram.svg)
    assert (diagram.new, diagram.changed) == ([], [3])
    assert diagram.differences == ["scale s (was n)", "width 0.5 (was 0.25)"]
    assert Image.open("best.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)


@pytest.mark.parametrize(
    ("word", "name"),
    [
        ("A/best.pt", "A"),
        ("runs/B/weights/last.pt", "B"),
        ("study/runs/mine/seed-0/weights/best.pt", "mine"),
        ("weights/yolo11n.pt", "yolo11n"),
        ("best.pt", "best"),
        ("A/best.yaml", "best"),
    ],
)
def test_a_checkpoint_is_named_after_its_run(word, name):
    assert model_name(word) == name


def test_each_format_is_reproducible_and_text_stays_text(caplog):
    files, again = (paint(NETWORK, ["svg", "png", "pdf"]).files for _ in range(2))
    assert files == again
    assert not caplog.records
    assert {f"{NAME} <i>", "not in $x$", "注意力"} <= words_in(files["svg"])
    assert b"/FontFile2" in files["pdf"]
    assert not re.search(rb"/Type3|CreationDate|<dc:date>", files["pdf"] + files["svg"])


def test_characters_with_no_font_are_named():
    assert without_font("a × \U0010fffd") == "\U0010fffd"


@pytest.mark.parametrize("form", ["svg", "png", "pdf"])
def test_an_earlier_picture_is_replaced_unless_it_has_been_edited(tmp_path, form):
    output, data = tmp_path / f"a.{form}", paint(NETWORK, [form]).files[form]
    middle = len(data) // 2

    def edited(picture):
        return picture[:middle] + b" " + picture[middle:]

    assert [write_picture(output, each, "diagram") for each in (edited(data), data, data)] == [
        "create",
        "overwrite",
        "identical",
    ]
    with pytest.raises(Refusal, match="it is a diagram, not a heatmap"):
        write_picture(output, data, "heatmap")
    if form == "png":
        Image.open(output).verify()
    for theirs in (edited(output.read_bytes()), data):
        output.write_bytes(theirs)
        with pytest.raises(Refusal, match="has been edited or is not from yoloinject"):
            write_picture(output, data, "diagram")
        assert output.read_bytes() == theirs


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mine.yaml", "-o", "tiny.yaml"], "does not end in .svg or .png or .pdf"),
        (["mine.yaml", "-o", "notes.svg"], "notes.svg exists, and it has been edited or"),
        (["mine.yaml", "-o", "paper.pdf"], "paper.pdf exists, and it has been edited or"),
        (["mine.yaml", "-o", "folder.png"], "folder.png exists, and it has been edited or"),
        (["mine.yaml", "-o", "nowhere/a.svg"], "there is no folder nowhere"),
        (["mine.yaml", "--imgsz", "100"], "Try 96"),
        (["mine.yaml", "--base", "lost.yaml"], "there is no model 'lost.yaml'"),
        (["yolo11m-sge"], "Did you mean yolo11m-seg"),
        (["paper.toml"], "Run `yoloinject apply paper.toml`"),
        (["lost.pt"], "there is no file lost.pt"),
        (["broken.yaml"], "Run `yoloinject check broken.yaml`"),
        (["needy.yaml"], "Run `yoloinject add needy.yaml`"),
        (["yolov8n-p6", "--imgsz", "96"], "Give --imgsz a multiple of 64"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(here, words, message):
    Path("notes.svg").write_text("my notes on <svg>")
    Path("paper.pdf").write_text("%PDF-1.5 /Producer (pdfTeX)")
    Path("folder.png").mkdir()
    Path("broken.yaml").write_text(TINY.replace("[3, 5]", "[3, 9]"))
    Path("needy.yaml").write_text(TINY.replace("C2f", "C2f_CoT"))
    before = snapshot(Path.cwd())
    assert message in refusal("draw", *here, *words)
    assert snapshot(Path.cwd()) == before


def test_without_matplotlib_it_says_what_to_install(here, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert "pip install matplotlib" in refusal("draw", "mine.yaml", *here)
