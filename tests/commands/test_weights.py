import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.check.by_hand import small
from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from tests.support.drawings import draw_dataset
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.interpreter import environment
from yoloinject.model.lookup import load_model
from yoloinject.weights.transfer import Job, transfer_weights

MAKE = """
import torch
from ultralytics.nn.tasks import DetectionModel

def save(model, name):
    torch.save({"model": model, "train_args": {"imgsz": 128}}, name)

model = DetectionModel("yolo11n-base.yaml", nc=5, verbose=False)
for tensor in model.state_dict().values():
    tensor += (0.01 * torch.rand(tensor.shape)).to(tensor.dtype)
save(model, "base.pt")
save(model.state_dict(), "tensors.pt")
save(model.fuse(), "fused.pt")
save(DetectionModel("yolo11m-base.yaml", verbose=False), "wider.pt")
"""
# Trains as `yolo train model=out.pt` does, and looks at the model before the first step.
TRAIN = """
import sys, torch
from ultralytics import YOLO

def compare(trainer):
    source, ours = YOLO("base.pt").model.model, trainer.model.model
    for theirs, mine in ((source[4], ours[4]), (source[5], ours[6]), (source[7].cv2, ours[8].cv2)):
        assert all(map(torch.equal, theirs.state_dict().values(), mine.state_dict().values()))
    print("classes", ours[8].nc)

model = YOLO("out.pt")
model.add_callback("on_train_start", compare)
model.train(data=sys.argv[1], epochs=1, batch=4, workers=0, amp=False, plots=False, val=False, project=sys.argv[2])
"""


def in_checkout(folder, *words):
    variables = environment(folder / "ultralytics")
    result = subprocess.run([sys.executable, "-c", *words], cwd=folder, env=variables, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    copy_checkout(folder)
    (folder / "yolo11-base.yaml").write_text(small("[-1, 1, SPPF, [64]]"), encoding="utf-8")
    inserted = small("[-1, 1, nn.Identity, []]\n  - [-1, 1, SPPF, [64]]").replace("[[6]", "[[7]")
    (folder / "yolo11n-more.yaml").write_text(inserted, encoding="utf-8")
    in_checkout(folder, MAKE)
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_the_output_is_written_with_care_and_training_starts_from_it(folder, tmp_path):
    source, output = Path("base.pt").read_bytes(), Path("out.pt")
    words = ("weights", "yolo11n-more.yaml", "--from", "base.pt", "-o", output)
    output.write_bytes(b"mine")
    assert "--force" in refusal(*words)
    assert output.read_bytes() == b"mine"

    result = yoloinject(*words, "--force")
    assert ["6", "SPPF", "5", "12", "0"] in [line.split() for line in result.stdout.splitlines()]
    assert "yolo train model=out.pt" in result.stderr
    assert "identical" in yoloinject(*words).stderr
    assert Path("base.pt").read_bytes() == source
    # The source has five classes, and the data two.
    assert b"classes 2" in in_checkout(folder, TRAIN, draw_dataset(tmp_path / "data"), tmp_path / "runs")


def test_sources_that_do_not_fit_are_refused(folder):
    Path("yolo11s.pt").write_bytes(Path("base.pt").read_bytes()[:1000])
    causes = {
        "wider.pt": "has scale m",
        "fused.pt": "is fused",
        "tensors.pt": "holds no ultralytics model",
        "yolo11s.pt": "cannot be loaded",
    }
    checkout = Checkout(folder / "ultralytics")
    jobs = [Job(load_model(checkout, "yolo11n-more"), Path(source), folder / "refused.pt") for source in causes]
    with pytest.raises(Refusal) as raised:
        transfer_weights(checkout, jobs, Path(sys.executable))
    assert all(f"{source} {cause}" in str(raised.value) for source, cause in causes.items())
    assert not Path("refused.pt").exists()
    assert Path("yolo11s.pt").exists()  # ultralytics deletes a damaged stock checkpoint that it is given by name


def test_the_source_is_never_overwritten_even_through_a_link():
    os.link("base.pt", "link.pt")
    for output in ("base.pt", "link.pt"):
        assert "never overwritten" in refusal("weights", "yolo11n-more", "--from", "base.pt", "-o", output, "--force")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--from", "yolo11n.pt"], "yoloinject run python -c"),
        (["--from", "runs/best.pt"], "Check the path"),
        (["--from", "yolo11-base.yaml"], "not a checkpoint"),
        (["--from", "base.pt", "-o", "out.pth"], "ends in .pt"),
        (["--from", "base.pt", "-o", "nowhere/out.pt"], "no folder"),
        (["--from", "base.pt", "-o", "like-rtdetr.pt"], "'rtdetr' in the file name"),
    ],
)
def test_bad_names_are_refused(options, words):
    assert words in refusal("weights", "yolo11n-more.yaml", *options)
