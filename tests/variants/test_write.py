from pathlib import Path

import pytest

from tests.support.variants import PYTHON
from yoloinject.errors import Refusal
from yoloinject.variants.write import write_variant


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_result_names_the_file_and_holds_the_diff(everything, capsys):
    done = write_variant(everything, PYTHON, base="yolo11n-pose", module="cot", replace=8, set={"reduction": 8})
    assert done.path == Path("yolo11n-pose-cot-8-reduction8.yaml")
    assert (done.verb, done.task, done.pretrained) == ("create", "pose", "yolo11n-pose.pt")
    assert done.path.read_bytes() == done.data
    assert "\n+  - [-1, 2, C3k2_CoT, [1024, True, {reduction: 8}]]\n" in done.diff
    assert "C3k2_CoT" in done._repr_html_()
    assert capsys.readouterr() == ("", "")


def test_a_stacked_variant_is_compared_with_the_stock_model(everything):
    first = write_variant(everything, PYTHON, base="yolov5n", module="se", insert="before:SPPF")
    second = write_variant(everything, PYTHON, base=first.path, module="cot", replace="P4")
    third = write_variant(everything, PYTHON, base=second.path, module="ema", replace="P3", dry_run=True)
    assert (third.baseline, third.pretrained, third.rows_moved) == ("yolov5n.yaml", "yolov5nu.pt", True)
    assert not third.path.exists()


@pytest.mark.parametrize(
    ("base", "weights"),
    [("yolo11.yaml", "yolo11n.pt"), ("yolov5s-p6", "yolov5s6u.pt"), ("yolov8s-p2", "yolov8s.pt"), ("yolov6n", None)],
)
def test_the_weights_in_the_advice_are_ones_that_ultralytics_publishes(everything, base, weights):
    assert write_variant(everything, PYTHON, base=base, loss="wiou", dry_run=True).pretrained == weights


@pytest.mark.parametrize("wrong", [{"nc": 0}, {"nc": True}, {"nc": "3"}, {"module": ["cot", "se"]}, {"output": "."}])
def test_a_caller_s_mistake_is_refused(everything, wrong):
    with pytest.raises(Refusal):
        write_variant(everything, PYTHON, **{"base": "yolo11n", "module": "cot"} | wrong)
    assert not list(Path().iterdir())
