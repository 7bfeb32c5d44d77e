import pytest

from tests.support.variants import PYTHON
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.anatomy import anatomy_of, levels_text
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model

BACKBONE = "backbone:\n- [-1, 1, Conv, [8, 3, 2]]\n- [-1, 1, Conv, [8, 3, 1]]\n- [-1, 1, Conv, [8, 3, 2]]\nhead:\n"


@pytest.fixture(scope="module")
def anatomy(stocked):
    checkout = Checkout(stocked)
    return lambda name: anatomy_of(Graph(checkout, load_model(checkout, str(name)), PYTHON))


def numbers(rows):
    return {level: row.index for level, row in rows.items()}


@pytest.mark.parametrize(
    ("name", "stages", "neck", "outputs"),
    [
        ("yolo11n", {1: 0, 2: 2, 3: 4, 4: 6, 5: 10}, range(11, 23), {3: 16, 4: 19, 5: 22}),
        ("yolov3-tiny", {0: 0, 1: 2, 2: 4, 3: 6, 4: 8, 5: 12}, range(13, 20), {4: 19, 5: 15}),
        ("yolov9e", {0: 0, 1: 16, 2: 19, 3: 22, 4: 25, 5: 29}, range(30, 42), {3: 35, 4: 38, 5: 41}),
        ("rtdetr-l", {2: 1, 3: 3, 4: 7, 5: 9}, range(10, 28), {3: 21, 4: 24, 5: 27}),
    ],
)
def test_a_stock_model_is_taken_apart(anatomy, name, stages, neck, outputs):
    parts = anatomy(name)
    assert (numbers(parts.stages), numbers(parts.head_inputs)) == (stages, outputs)
    assert [row.index for row in parts.neck] == list(neck)
    assert (len(parts.backbone), parts.head.index, parts.levels) == (neck.start, neck.stop, list(outputs))


def test_a_stage_ends_at_the_row_that_the_neck_reads(anatomy, tmp_path):
    (tmp_path / "m.yaml").write_text(f"{BACKBONE}- [[0, 2], 1, Detect, [1]]\n")
    assert numbers(anatomy(tmp_path / "m.yaml").stages) == {1: 0, 2: 2}


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("- [-1, 1, Classify, [1]]", "is a classifier"),
        ("- [-1, 1, Conv, [8]]", "ends in Conv"),
        ("- [[1, 2], 1, Detect, [1]]\n- [[1, 2], 1, Segment, [1]]", "several heads: row 3"),
        ("- [[0, 1, 2], 1, Detect, [1]]", "reads P1 twice"),
        ("- [[1, 7], 1, Detect, [1]]", "reads row 7"),
    ],
)
def test_a_model_of_another_shape_is_refused(anatomy, tmp_path, head, cause):
    (tmp_path / "m.yaml").write_text(f"{BACKBONE}{head}\n")
    with pytest.raises(Refusal, match=cause):
        anatomy(tmp_path / "m.yaml")


def test_levels_are_named_as_a_range_where_they_are_one():
    assert [levels_text(each) for each in ([3, 4, 5], [3, 5], [4])] == ["P3-P5", "P3,P5", "P4"]
