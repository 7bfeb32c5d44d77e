import pytest

from tests.support.variants import PYTHON
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model


@pytest.fixture(scope="module")
def graph_of(stocked):
    checkout = Checkout(stocked)
    return lambda name: Graph(checkout, load_model(checkout, str(name)), PYTHON)


@pytest.mark.parametrize(
    ("name", "task", "family"),
    [
        ("yolov10n", "detect", ""),
        ("yolo26n-seg", "segment", ""),
        ("yolo11n-obb", "obb", ""),
        ("yolov8n-cls", "classify", ""),
        ("rtdetr-l", "detect", "rtdetr"),
        ("yoloe-11s-seg", "segment", "yoloe"),
    ],
)
def test_a_stock_model_s_head_gives_its_task(graph_of, name, task, family):
    graph = graph_of(name)
    assert (graph.task, graph.head(graph.rows[-1]).family) == (task, family)


@pytest.mark.parametrize(("head", "task"), [("DetectDecomposed", "detect"), ("Pose_LSCD", "pose"), ("Odd", "detect")])
def test_a_pasted_head_has_the_task_that_ultralytics_reads_in_its_name(graph_of, tmp_path, head, task):
    (tmp_path / "m.yaml").write_text(f"backbone:\n- [-1, 1, Conv, [8]]\nhead:\n- [[0], 1, {head}, [1]]\n")
    assert graph_of(tmp_path / "m.yaml").task == task


def test_a_row_may_give_several_maps(graph_of):
    graph = graph_of("yolov9e")  # row 12 is [5, 1, CBLinear, [[64, 128, 256]]], and row 5 is at stride 8
    assert [each.stride for each in graph.outputs[12]] == [8, 8, 8]
    assert [graph.gives_one_map(graph.rows[index]) for index in (5, 12)] == [True, False]
