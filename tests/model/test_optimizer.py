from pathlib import Path

import pytest

from tests.support.checkouts import release
from tests.support.variants import variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.optimizer import boosted_row, fair_training


def test_the_row_is_read_from_the_trainer(stocked):
    assert boosted_row(Checkout(release("8.4.0"))) == 23
    assert boosted_row(Checkout(release("8.2.38"))) is None  # it has no MuSGD
    assert boosted_row(Checkout(stocked)) is None  # it asks the model for its head


@pytest.mark.parametrize(
    ("base", "policy", "is_fair"),
    [
        ("yolo11n", {"replace": "P5"}, True),
        ("yolo11n", {"insert": "before:SPPF"}, False),  # the head leaves row 23
        ("yolov8n", {"insert": "before:SPPF"}, False),  # the head comes to row 23
        ("yolov5n", {"insert": "before:SPPF"}, False),  # row 23 was a C3, which has a cv3 too
        ("yolo11n-cls", {"insert": "after:P5"}, True),  # it has no row 23
    ],
)
def test_another_optimiser_is_needed_where_row_23_is_another_layer(stocked, base, policy, is_fair):
    model = variant(stocked, base, "se", **policy).model
    assert fair_training(Checkout(release("8.4.0")), model).settings == (() if is_fair else ("optimizer=SGD",))
    assert fair_training(Checkout(stocked), model).settings == ()


def test_rows_that_an_earlier_variant_moved_count_too(stocked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("first.yaml").write_bytes(variant(stocked, "yolo11n", "se", insert="before:SPPF").data)
    second = variant(stocked, "first.yaml", "cot", replace="P5").model
    assert fair_training(Checkout(release("8.4.0")), second).settings
    Path("first.yaml").unlink()
    assert fair_training(Checkout(release("8.4.0")), second).settings
