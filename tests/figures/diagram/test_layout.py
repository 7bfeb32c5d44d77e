"""The geometry of every stock model, of each kind of part, and of graphs that nobody would write."""

import json
from functools import cache
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.figures.diagram.geometry import check_arrows, check_boxes
from tests.support.variants import PYTHON
from yoloinject import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.figures.diagram.layout import lay_out
from yoloinject.figures.diagram.measuring import Measured, Subject, measure
from yoloinject.figures.diagram.network import IMAGE, Network, Node
from yoloinject.figures.diagram.painting import text_length
from yoloinject.handover.stored_yaml import stored_model
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model

SIZE = 64
LENGTH = cache(text_length)
FAMILIES = ["yolo11n", "yolo11n-cls-resnet18", "yolo26n-seg", "yolov3-tiny", "yolov8n-world", "yolov9e", "rtdetr-l"]
PARTS = {
    **{neck: {"neck": neck} for neck in ("afpn", "asf", "bifpn", "gfpn", "hsfpn")},
    "p2": {"levels": "P2-P4", "loss": "wiou+slide", "set": {"inner": 0.7}},
    "timm": {"backbone": "resnet18"},
    "dyhead": {"head": "dyhead"},
    "seam": {"head": "seam"},
    "seam at P5": {"module": "seam", "insert": "after:neck:P5"},
    "asff": {"module": "asff"},
    "inserted": {"module": "se", "insert": "after:P3"},
    "replaced": {"module": "cot", "replace": "P4,P5"},
    "trimmed": {"levels": "P3-P4", "trim_backbone": True},
}
PSA = "  - [-1, 2, C2PSA, [1024]] # 10\n"
# Edits by hand to yolo11.yaml.
EDITS = {
    "stale": {PSA: f"  - [-1, 1, Conv, [1024, 1]]\n{PSA}", "[-1, 13]": "[-1, 14]", "16, 19, 22": "17, 20, 23"},
    "shorter": {PSA: "", "[-1, 13]": "[-1, 12]", "[-1, 10]": "[-1, 9]", "16, 19, 22": "15, 18, 21"},
    "relu": {"nc: 80": "activation: nn.ReLU()\nnc: 1", "n: [0.50, 0.25,": "n: [1.0, 0.125,"},
    "same": {
        "[1024, 5]": "[1024]",
        "[64, 3, 2]": "[64, 3, 2, None]",
        "[nc]": "[80]",
        ', "nearest"': "",
        "2, C2PSA": "1, C2PSA",
    },
}


def measured(package, words):
    checkout = Checkout(package)
    return measure(checkout, PYTHON, [Subject(load_model(checkout, str(word))) for word in words], SIZE)


@pytest.fixture(scope="module")
def models(stocked, tmp_path_factory):
    folder, project = tmp_path_factory.mktemp("variants"), Project(stocked)
    variants = [
        project.yaml(base="yolo11n", output=folder / f"yolo11n-{number}.yaml", **options).path
        for number, options in enumerate(PARTS.values())
    ]
    for name, edits in EDITS.items():
        text = (stocked / "cfg/models/11/yolo11.yaml").read_text("utf-8")
        for old, new in edits.items():
            assert old in text
            text = text.replace(old, new)
        variants.append(folder / f"yolo11n-{name}.yaml")
        variants[-1].write_text(text, "utf-8")
    return dict(zip([*FAMILIES, *PARTS, *EDITS], measured(stocked, [*FAMILIES, *variants]), strict=True))


def check_model(model):
    assert model.error is None
    config, links = model.graph.model.config, []
    for number, (sources, *_) in enumerate(config["backbone"] + config["head"]):
        links += [
            (each + number if each < 0 else each, number) for each in (sources if type(sources) is list else [sources])
        ]
    scene = lay_out(model.network(), LENGTH)
    check_boxes(scene, LENGTH)
    check_arrows(scene, links)
    return scene


@pytest.mark.parametrize("name", [*FAMILIES, *PARTS])
def test_nothing_overlaps_and_every_from_can_be_followed(models, name):
    scene = check_model(models[name])
    assert scene.size[0] <= 72 * (10 if name == "afpn" else 8)


@pytest.mark.wide
def test_every_stock_yaml(stocked):
    files = {
        json.dumps(load_model(Checkout(stocked), str(path)).config): path
        for path in stocked.glob("cfg/models/*/*.yaml")
    }
    assert len(files) > 60
    for model in measured(stocked, files.values()):
        assert check_model(model).size[0] <= 72 * 8, Path(model.graph.model.name)


def test_yolo11_is_drawn_as_papers_do(models):
    scene = lay_out(models["yolo11n"].network(), LENGTH)
    columns = {}
    for box in sorted(scene.boxes, key=lambda box: box.area):
        columns.setdefault(box.area.left, []).append(box.node.number)
    assert list(columns.values()) == [list(range(-1, 11)), list(range(16, 10, -1)), list(range(17, 23)), [23]]
    assert all(len(arrow.points) == 2 for arrow in scene.arrows)


@pytest.mark.parametrize(
    ("name", "row", "words", "strides"),
    [
        ("yolo11n", IMAGE, ["Image", "3×64×64"], [1]),
        ("yolo11n", 2, ["C3k2", "64×16×16"], [4]),  # 2 repeats at depth 0.5, and 256 channels at width 0.25
        ("yolo11n", 11, ["Upsample", "256×4×4"], [16]),
        ("yolo11n", 23, ["Detect", f"84×{8 * 8 + 4 * 4 + 2 * 2}"], [8, 16, 32]),
        ("yolov8n-world", 4, ["C2f ×2", "64×8×8"], [8]),  # 6 repeats at depth 0.33
        ("yolov9e", 12, ["CBLinear", f"{64 + 128 + 256}×8×8", "in 3 parts"], [8]),
        ("yolov3-tiny", 11, ["ZeroPad2d", "512×3×3"], [32]),
        ("yolo11n-cls-resnet18", 0, ["TorchVision", "resnet18", "512×2×2"], [32]),
        ("yolo11n-cls-resnet18", 1, ["Classify", "1000"], [32]),
        ("timm", 0, ["Timm", "resnet18", "128×8×8", "256×4×4", "512×2×2"], [8, 16, 32]),
    ],
)
def test_a_box_has_the_module_the_repeats_and_the_real_shape(models, name, row, words, strides):
    node = models[name].network().nodes[row]
    assert ([node.title, *node.details], list(node.strides)) == (words, strides)


@pytest.mark.parametrize(
    ("name", "new", "changed"),
    [
        ("yolo11n", [], []),
        ("same", [], []),
        ("relu", [], []),
        ("shorter", [], []),
        ("stale", [10], [22]),  # the last Concat reads the new Conv, and no longer C2PSA
        ("trimmed", [], [7, 8, 15]),  # SPPF and C2PSA have moved to P4
        ("replaced", [], [6, 8]),
        ("inserted", [5], []),  # every later `from` has another number, and means the same row
        ("p2", [17, 18, 19, 20, 21, 22], [26]),
        ("timm", [0, 1, 2, 3], []),
        ("asff", [23, 24, 25], []),
        ("gfpn", [11, 12, 13, 14, 24], [16, 19, 22, 26]),  # 24 and 25 are equal, and 25 reads what the base's does
    ],
)
def test_only_the_rows_that_differ_from_the_base_are_marked(models, name, new, changed):
    marks = {number: node.mark for number, node in models[name].network(models["yolo11n"]).nodes.items() if node.mark}
    assert marks == dict.fromkeys(new, "new") | dict.fromkeys(changed, "changed")


@pytest.mark.parametrize(("name", "first", "last"), [("dyhead", 23, 31), ("seam", 23, 26), ("seam at P5", 24, 24)])
def test_the_rows_of_a_head_stand_under_head(models, name, first, last):
    nodes = models[name].network(models["yolo11n"]).nodes.values()
    assert [node.number for node in nodes if node.part == "Head"] == list(range(first, last + 1))
    assert [node.number for node in nodes if node.mark == "new"] == list(range(23, last))


def test_the_legend_names_the_base_and_the_losses(models):
    scene = lay_out(models["p2"].network(models["yolo11n"]), LENGTH)
    check_boxes(scene, LENGTH)
    words = {text.words for text in scene.legend.texts}
    assert {
        "not in yolo11n",
        "changed from yolo11n",
        "Box loss: Wise-IoU (inner=0.7)",
        "Class loss: Slide loss",
    } <= words


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("same", ["80 classes"]),
        ("shorter", ["80 classes", "Removed from yolo11n:", "its row 10 at P5 (C2PSA)"]),
        ("timm", ["80 classes", "not in yolo11n", "Removed from yolo11n:", "its rows 0-8 at P1-P5 (Conv, C3k2)"]),
        (
            "relu",
            [
                "1 class",
                "Whole model, compared with yolo11n:",
                "depth 1.0 (was 0.5)",
                "width 0.125 (was 0.25)",
                "activation ReLU (was SiLU)",
            ],
        ),
    ],
)
def test_the_legend_says_what_no_box_shows(models, name, words):
    scene = lay_out(models[name].network(models["yolo11n"]), LENGTH)
    check_boxes(scene, LENGTH)
    _, *said = [text.words for text in scene.legend.texts]
    assert said[: said.index("Outputs: channels × height × width")] == words


def test_a_loss_of_the_user_s_own_is_named_by_its_function(models, tmp_path):
    model = models["yolo11n"]
    config = model.graph.model.config | {"injected_loss": {"box": {"own": "mine.soft_iou", "power": 2}}}
    graph = Graph(model.graph.checkout, stored_model("mine", tmp_path, config), PYTHON)
    assert Measured(graph, model.shapes).network().losses == ("Box loss: soft_iou (power=2)",)


@st.composite
def networks(draw):
    count = draw(st.integers(1, 14))
    first_of_neck = draw(st.integers(1, count))
    nodes = {IMAGE: Node(IMAGE, "Backbone", "image", "Image", ("3×64×64",), (), (1,))}
    for number in range(count):
        inputs = draw(st.lists(st.integers(0, number - 1), min_size=1, max_size=4)) if number else [IMAGE]
        is_head = number == count - 1 or draw(st.integers(0, 9)) == 9
        part = "Head" if is_head else "Backbone" if number < first_of_neck else "Neck"
        most = draw(st.sampled_from([1, 1, 1, 3]))
        strides = sorted(draw(st.sets(st.sampled_from([0.5, 1, 8, 16, 32]), min_size=1, max_size=most)))
        title, details = "M" * draw(st.integers(1, 20)), ("1×1×1",) * draw(st.integers(0, 5))
        nodes[number] = Node(number, part, "other", title, details, tuple(inputs), tuple(strides))
    return Network("n" * draw(st.integers(1, 200)), nodes)


@settings(max_examples=12, phases=[Phase.generate])
@given(networks())
def test_any_graph_can_be_laid_out(network):
    scene = lay_out(network, LENGTH)
    check_boxes(scene, LENGTH)
    check_arrows(scene, network.links)
