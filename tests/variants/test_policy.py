import pytest

from tests.support.variants import PYTHON, changed, variant
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.variants.policy import parse_policy, select


# Expected rows are read off the stock yamls.
@pytest.mark.parametrize(
    ("base", "text", "rows"),
    [
        ("yolo11n", "P4,P5", [6, 8]),
        ("yolo11n", " p3 - P5 ", [4, 6, 8]),
        ("yolo11n", "Ｐ４，Ｐ５", [6, 8]),
        ("yolo11n", "NECK : p4", [13, 19]),
        ("yolo11n", "P5,neck:P3-P4", [8, 16, 13, 19]),
        ("yolo11n", "backbone", [2, 4, 6, 8]),
        ("yolo11n", "neck", [13, 16, 19, 22]),
        ("yolo11n", "all", [2, 4, 6, 8, 13, 16, 19, 22]),
        ("yolo11n", "6,13", [6, 13]),
        ("yolo11n", "1 3 P4", [1, 3, 6]),
        ("yolo11n", "c2psa", [10]),
        ("yolo11n", "neck:C3k2", [13, 16, 19, 22]),
        ("yolo11n", "down", [1, 3, 5, 7, 17, 20]),
        ("yolo11n", "down:P4", [5]),
        ("yolo11n", "neck:down", [17, 20]),
        ("yolo11n", "up", [11, 14]),
        ("yolo11n", "concat", [12, 15, 18, 21]),
        ("yolo11n-seg", "Detect", [23]),
        ("yolov8n-p6", "P6,neck:P6", [10, 29]),
        ("yolov8n-p2", "neck:P2", [18]),
        ("yolov5n", "P2-P5", [2, 4, 6, 8]),
        ("yolov3", "P4", [8]),
        ("yolov3-tiny", "P4", [8]),
        ("yolov6n", "P5", [8]),
        ("yolov9e", "down:P2", [2, 17]),
        ("yolov10m", "P5", [8]),
        ("rtdetr-l", "P4,neck:P3", [5, 6, 7, 21]),
        ("rtdetr-resnet50", "P3", [2]),
    ],
)
def test_places_select_these_rows(everything, base, text, rows):
    graph = Graph(everything, load_model(everything, base), PYTHON)
    assert [row.index for place in parse_policy([text], []) for row in select(graph, place)] == rows


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"replace": "P7"}, "no row at P7. There it has P2, P3, P4, P5"),
        ({"replace": "C3k"}, "Did you mean C3k2"),
        ({"replace": "99"}, "rows 0 to 23"),
        ({"replace": "neck:P3,P4"}, "neck:P4 or backbone:P4"),
        ({"replace": "after:P4"}, "Did you mean --insert"),
        ({"replace": ","}, "empty"),
        ({"replace": "SPPF"}, "This works: --insert after:SPPF"),
        ({"insert": "SPPF"}, "before:SPPF"),
        ({"insert": "after:Detect"}, "no single feature map"),
        ({"insert": "before:0"}, "reads the image"),
    ],
)
def test_a_place_without_meaning_is_refused(everything, policy, cause):
    with pytest.raises(Refusal, match=cause):
        variant(everything, "yolo11n", "se", **policy)


def test_a_stage_of_several_blocks_gets_one_layer(everything):
    assert list(changed(variant(everything, "rtdetr-l", "se", insert="before:P4,after:P4"))) == [5, 9]


def test_strides_past_an_unknown_block_are_measured_or_refused(everything, tmp_path):
    text = "nc: 2\nbackbone:\n- [-1, 1, Focus, [16]]\n- [-1, 1, Conv, [32, 3, 2]]\n- [-1, 1, C2f, [32]]\n"
    text += "head:\n- [[2], 1, Detect, [nc]]\n"
    (tmp_path / "focus.yaml").write_text(text)
    assert list(changed(variant(everything, str(tmp_path / "focus.yaml"), "cot", replace="P2"))) == [2]

    (tmp_path / "broken.yaml").write_text(text.replace("Focus", "Mystery"))
    with pytest.raises(Refusal, match=r"unknown after row 0 \(Mystery\).*by number"):
        variant(everything, str(tmp_path / "broken.yaml"), "cot", replace="P2")
    assert list(changed(variant(everything, str(tmp_path / "broken.yaml"), "cot", replace="2"))) == [2]


def test_an_unknown_block_does_not_hide_the_stages_before_it(everything, tmp_path):
    text = "backbone:\n- [-1, 1, Conv, [32, 3, 4]]\n- [-1, 1, C2f, [32]]\n"
    text += "head:\n- [-1, 1, Mystery, []]\n- [[2], 1, Detect, [1]]"
    (tmp_path / "late.yaml").write_text(text)
    assert list(changed(variant(everything, str(tmp_path / "late.yaml"), "cot", replace="P2"))) == [1]
