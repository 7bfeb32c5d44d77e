"""The command, from its options to its files."""

import io
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.figures.heatmap.bench import EMPTY, SCENES, Bench
from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from yoloinject import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.figures.heatmap.checkpoints import heat_model, parse_layers
from yoloinject.figures.heatmap.sources import find_images


@pytest.fixture(scope="module")
def bench(stocked, tmp_path_factory):
    return Bench.make(stocked, tmp_path_factory.mktemp("bench"), ["detect", "longer", "classify", "lscd"])


@pytest.fixture
def here(bench, tmp_path, monkeypatch):
    """Work in a copy of the bench's folder, and return the option that names the checkout."""
    monkeypatch.chdir(shutil.copytree(bench.folder, tmp_path / "工作 it's"))
    return "--target", bench.package


def test_many_images_go_on_pages_and_bad_ones_are_named(here, bench):
    for name, model in (("甲", "detect"), ("乙", "longer")):
        Path(name, "weights").mkdir(parents=True)
        shutil.copy(f"{model}.pt", f"{name}/weights/best.pt")
    Path("图片/坏的.jpg").write_text("no image")
    Path("图片/notes.txt").write_text("not listed")
    Path("图片/zero.png").touch()
    shutil.copy("图片/square.png", "图片/square2.PNG")
    steps = []
    project = Project(bench.package, progress=steps.append)

    result = project.heatmap(
        "甲/weights/best.pt", "乙/weights/best.pt", source="图片", output="图片/heat.png", layer="P3"
    )

    assert result.titles == ["甲", "乙"]
    assert result.pages == [Path("图片/heat.png"), Path("图片/heat-page002.png")]
    assert Image.open(io.BytesIO(result._repr_png_())).tobytes() == Image.open(result.path).tobytes()
    assert Image.open(result.path).width == Image.open(result.pages[1]).width < 2100
    assert {path.name for path in result.detections} == {*SCENES, EMPTY, "square2.PNG"}
    found = result.detections[Path("图片/tall.png").absolute()]["乙"]
    assert [each.confidence for each in found] == pytest.approx(
        [row[1] for row in bench.predicted("longer", "tall.png")]
    )
    assert [path.name for path in result.skipped] == ["zero.png", "坏的.jpg"]
    assert [Path(step.subject.partition(":")[0]) for step in steps if step.verb == "skip"] == [
        Path("图片/zero.png"),
        Path("图片/坏的.jpg"),
    ]
    assert [step.fraction for step in steps if step.fraction] == [6 / 9, 1]
    assert "甲 detects nothing in 1 of 7 images" in result.warnings[0]

    # As a shell spells out a pattern. The earlier pages are no images, and the second one is now out of date.
    words = ["--source", "图片/heat.png", "图片/square.png", "图片/heat-page002.png", "-o", "图片/heat.png"]
    said = yoloinject(
        "heatmap", "detect.pt", *words, "--class", "BOX,1", "--imgsz", "128", "--title", "A", *here
    ).stderr
    assert "(1 of 1 images)" in said
    assert not result.pages[1].exists()

    # Under any name, an earlier heatmap is no image. Row 2 of `longer` is row 1 of `detect`.
    Path("图片/heat.png").rename("old.png")
    before = set(Path().rglob("*"))
    result = project.heatmap("detect.pt", "longer.pt", source=["old.png", "图片/tall.png"], output=None, layer=2)
    assert [path.name for path in result.detections] == ["tall.png"]
    assert "--layer 2 means different levels: P3 in detect, P2 in longer." in result.warnings[-1]
    assert (result.path, set(Path().rglob("*"))) == (None, before)
    assert Image.open(io.BytesIO(result._repr_png_())).format == "PNG"
    assert "it is a heatmap, not a diagram" in refusal("draw", "detect.pt", "-o", "old.png", *here)
    assert "only pictures that yoloinject made" in refusal("heatmap", "detect.pt", "--source", "old.png", *here)


def test_layers_takes_the_checkpoint_that_the_advice_names(here):
    assert "yoloinject layers" in refusal("heatmap", "longer.pt", "--layer", "P6", "--source", "图片", *here)
    rows = [line.split() for line in yoloinject("layers", "longer.pt", *here).stdout.splitlines()[2:]]
    assert rows[4][:4] == ["4", "3", "C2f", "P3"]


@pytest.mark.parametrize(
    ("layer", "rows", "rows_of_longer"),
    [
        ("P3", [3], [4]),
        ("P3-P4", [3, 5], [4, 6]),
        ("down:P4,2", [2, 4], [2, 5]),
        ("C2f", [3, 5], [4, 6]),
        ("Detect", None, None),
        ("Detect,1", [1, 3, 5], [1, 4, 6]),
    ],
)
def test_a_position_is_found_in_each_model(bench, layer, rows, rows_of_longer):
    checkout, places = Checkout(bench.package), parse_layers([layer])
    found = [heat_model(checkout, Path(sys.executable), bench.file(name), places) for name in ("detect", "longer")]
    assert [each["rows"] for each in found] == [rows, rows_of_longer]


def test_a_source_is_files_a_folder_or_a_pattern(here):
    def names(*words):
        return [path.name for path in find_images(words)]

    assert names("图片") == sorted([*SCENES, EMPTY])
    assert names("**/t*.png", "图片/tall.png") == ["tall.png", "thin.png"]
    assert names("图片/宽的 it's [1].png") == ["宽的 it's [1].png"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gone.pt", "there is no file gone.pt"),
        ("yolo11n.pt", "ultralytics fetches yolo11n.pt with: yoloinject run"),
        ("yolo11n.yaml", "needs trained weights"),
        ("cut.pt", "is not a complete PyTorch checkpoint"),
        ("detect.pt ./detect.pt", "is given twice"),
        ("detect.pt --source gone", "there is no file or folder gone"),
        ("detect.pt --source *.gif", "there is no image in *.gif"),
        ("detect.pt --source .", "Give the folder that has them: 图片"),
        ("detect.pt --source expected.json", "is not an image"),
        ("detect.pt -o heat.gif", "does not end in .png"),
        ("detect.pt -o 图片/tall.png", "is not from yoloinject"),
        ("detect.pt --layer P6", "detect.pt has no row at P6"),
        ("detect.pt --layer before:Detect", "--layer 'before:Detect' is not a position"),
        ("detect.pt --method activation --class box", "the same heat for every class"),
        ("detect.pt --layer 1 2 3", "Put commas between the layers"),
        ("detect.pt --class box disc", "Put commas between the classes"),
        ("detect.pt longer.pt --title A B", "Repeat --title"),
        ("detect.pt --conf 0", "between 0 and 1"),
        ("detect.pt --imgsz 3", "--imgsz 3 is not"),
        ("detect.pt longer.pt --title A", "a different --title for each"),
        ("detect.pt --class boxes", "detect.pt has no class 'boxes'. Did you mean box?"),
        ("detect.pt classify.pt", "classify.pt is a classify model"),
        pytest.param("detect.pt --class 2", "It has: 0 box, 1 disc", marks=pytest.mark.wide),
        pytest.param("detect.pt --device 7", "Check --device", marks=pytest.mark.wide),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(here, words, message):
    Path("cut.pt").write_bytes(Path("detect.pt").read_bytes()[:5000])
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert message in refusal("heatmap", *words.split(), "--source", "图片", *here)
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_no_picture_is_written_without_a_readable_image(here):
    Path("bad.jpg").write_text("no image")
    assert "none of the images can be read" in refusal("heatmap", "detect.pt", "--source", "bad.jpg", *here)
    assert not Path("heatmap.png").exists()


def test_a_checkpoint_with_a_missing_module_gets_advice_that_works(here):
    copy_checkout(Path())
    words = ("heatmap", "lscd.pt", "--source", "图片/tall.png", "-o", "heat.pdf")
    assert "Run `yoloinject add lscd.pt` first." in refusal(*words)
    yoloinject("add", "lscd.pt", "--no-verify")
    yoloinject(*words)
    assert Path("heat.pdf").read_bytes().startswith(b"%PDF")
