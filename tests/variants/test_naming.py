from pathlib import Path

import pytest

from tests.support.checkouts import release
from tests.support.variants import variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import load_model
from yoloinject.variants.naming import default_name, file_for


@pytest.mark.parametrize(
    ("base", "policy", "name"),
    [
        ("yolo11n", {}, "yolo11n-cot.yaml"),
        ("YOLO11S-Seg.yaml", {"replace": "P4,P5"}, "yolo11s-seg-cot-p4p5.yaml"),
        ("yolo11", {"replace": "neck:P3-P4", "nc": 3}, "yolo11n-cot-neck-p3p4-nc3.yaml"),
        ("yolov5nu", {"insert": "before:SPPF", "reduction": 8}, "yolov5n-cot-before-sppf-reduction8.yaml"),
        ("rtdetr-l", {"replace": "neck"}, "rtdetr-l-cot-neck.yaml"),
    ],
)
def test_default_names(everything, base, policy, name):
    assert variant(everything, base, "cot", **policy).name == name


@pytest.mark.parametrize(
    ("version", "base", "name", "cause"),
    [
        ("8.4.0", "yolo11m", "yolo11s-x.yaml", "would build scale s, not m"),
        ("8.4.0", "yolo11n", "yolo11n-seg.yaml", "a name of the stock yolo11-seg.yaml"),
        ("8.4.0", "yolo11m", "yolo11.yaml", "a name of the stock"),
        ("8.4.0", "yolo11n", "yolo11n-mine.yaml", "would load yolo11-mine.yaml"),
        ("8.4.0", "yolo11n", "hello-world.yaml", "kind of model by '-world'"),
        ("8.4.0", "rtdetr-l", "mine.yaml", "kind of model by 'rtdetr'"),
        ("8.4.0", "yolov5n", "yolov5n-gpu.yaml", "would load nothing"),
        ("8.4.0", "yolo11n", "mine.txt", "does not end in .yaml"),
        ("8.1.34", "yolov8n", "run1m/mine.yaml", "would load"),
    ],
)
def test_a_name_that_would_build_something_else_is_refused(version, base, name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("yolo11-mine.yaml").touch()
    checkout = Checkout(release(version))
    with pytest.raises(Refusal, match=cause):
        file_for(Loader(checkout), load_model(checkout, base), Path(name))


def test_a_name_without_a_letter_is_accepted_since_the_scale_moves_first(everything):
    assert file_for(Loader(everything), load_model(everything, "yolo11m"), Path("mine.yaml")) == Path("mine.yaml")


def test_dysample_is_not_taken_for_a_sam_model_by_an_old_release():
    checkout = Checkout(release("8.2.38"))
    assert default_name(Loader(checkout), load_model(checkout, "yolov8n"), ["dysample"]) == "yolov8n-dys-ample.yaml"


def test_a_bare_name_means_the_stock_model_whatever_lies_in_the_folder(everything, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("yolo11.yaml").write_bytes(variant(everything, "yolo11n", "cot").data)
    assert b"CoT" not in variant(everything, "yolo11n", "se").data
    assert "read from yolo11.yaml" in variant(everything, "yolo11n.yaml", "se").notes[0]


@pytest.mark.parametrize(("first", "second"), [("yolo11n-exp.yaml", "yolo11-exp.yaml"), ("a1n/m.yaml", "a1/m.yaml")])
def test_a_name_that_would_take_over_another_file_s_is_refused(first, second, everything, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(first).parent.mkdir(exist_ok=True)
    Path(first).touch()
    older = Checkout(release("8.4.0"))
    with pytest.raises(Refusal, match="no longer that file"):
        file_for(Loader(older), load_model(older, "yolo11n"), Path(second))
    # Later releases try the name as it is given first.
    assert file_for(Loader(everything), load_model(everything, "yolo11n"), Path(second)) == Path(second)
