from pathlib import Path

import pytest

from yoloinject.errors import Refusal
from yoloinject.study.arguments import checked, deciding, split_words, trained_size


def test_values_are_read_as_the_yolo_command_reads_them():
    words = ["a.yaml", "epochs=3", "lr0=1e-3", "amp=false", "freeze=None", "classes=0,2", "optimizer=SGD", "b.yaml"]
    arguments = {"epochs": 3, "lr0": 0.001, "amp": False, "freeze": None, "classes": [0, 2], "optimizer": "SGD"}
    assert split_words(words) == (["a.yaml", "b.yaml"], arguments)


def test_a_file_with_an_equals_sign_is_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r=8.yaml").touch()
    assert split_words(["r=8.yaml"]) == (["r=8.yaml"], {})


@pytest.mark.parametrize(
    ("word", "cure"),
    [
        ("seed=1", "--seeds"),
        ("device=0", "--device"),
        ("pretrained=yolo11n.pt", "--from"),
        ("split=test", "--split"),
        ("project=runs", "--out"),
        ("epochs=0", "from 1 up"),
        ("imgsz=", "no value"),
        ("imgsz=640x480", "imgsz=640x480 is not an image size"),
    ],
)
def test_arguments_that_would_spoil_a_comparison_are_refused(word, cure):
    with pytest.raises(Refusal, match=cure):
        checked(split_words([word])[1])


@pytest.mark.parametrize(("imgsz", "stride", "size"), [(600, 32, 608), (144, 16, 160), ([480, 600], 64, 640)])
def test_the_size_is_rounded_as_the_trainer_rounds_it(imgsz, stride, size):
    assert trained_size(imgsz, stride) == size


def test_values_from_python_are_stored_as_plain_data():
    assert checked({"classes": (0, 2), "distill_model": Path("a.pt")}) == {"classes": [0, 2], "distill_model": "a.pt"}
    with pytest.raises(Refusal, match="cannot record augmentations="):
        checked({"augmentations": [object()]})


def test_a_study_may_go_on_with_fewer_workers():
    assert deciding({"workers": 2, "plots": False, "save_dir": "x", "lr0": 0.1}) == {"lr0": 0.1}
