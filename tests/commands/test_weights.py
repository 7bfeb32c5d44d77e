import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from ultralytics.nn.tasks import DetectionModel, torch_safe_load

from tests.check.by_hand import small
from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from tests.support.drawings import draw_dataset
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import load_model
from yoloinject.probe_process import environment
from yoloinject.probes.checkpoints import read_checkpoint
from yoloinject.weights.file_names import check_output
from yoloinject.weights.transfer import Job, name_from_any_folder, transfer_weights
from yoloinject.weights.write import write_weights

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
save(DetectionModel("yolo11n-other.yaml", verbose=False), "other.pt")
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

REWRITTEN_NAMES = ["yolov5n.pt", "my-yolov5s6.pt", "yolov3-tiny.pt", "Bob's.pt", "Bob's/start.pt", " start.pt"]
if os.name != "nt":
    REWRITTEN_NAMES.append("why?.pt")


def is_opened_as_named(name, folder):
    """Ask ultralytics' own reader."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("ultralytics.utils.downloads.safe_download", lambda **_: None)
        patch.setattr("ultralytics.utils.downloads.get_github_assets", lambda *_: ("", []))
        Path(name).parent.mkdir(exist_ok=True)
        torch.save({"name": name}, name)
        try:
            return torch_safe_load(name)[0] == {"name": name}
        except (FileNotFoundError, AssertionError):
            return False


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
    (folder / "yolo11-other.yaml").write_text(
        small("[-1, 1, SPPF, [64]]").replace("[16, 3", "[48, 3").replace("[64, ", "[96, "), encoding="utf-8"
    )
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


def test_the_printed_command_is_fair_where_the_optimiser_goes_by_row_number(tmp_path):
    package = copy_checkout(tmp_path, "8.4.0")
    yoloinject("add", "se", "--target", package, "--no-verify")
    variant = tmp_path / "yolo11n-se.yaml"
    yoloinject("yaml", "--base", "yolo11n", "--insert", "before:SPPF", "-o", variant, "--target", package)
    torch.save({"model": DetectionModel("yolo11n.yaml", verbose=False)}, tmp_path / "stock.pt")
    words = ("weights", variant, "--from", tmp_path / "stock.pt", "-o", tmp_path / "out.pt", "--target", package)
    *_, command, reason = yoloinject(*words).stderr.splitlines()
    assert command.endswith("data=data.yaml optimizer=SGD")
    assert "train the baseline with optimizer=SGD too" in reason


def test_the_work_prints_nothing_and_returns_what_was_written(folder, capfd):
    checkout, steps = Checkout(folder / "ultralytics"), []
    weights = write_weights(checkout, Path(sys.executable), "yolo11n-more", source="base.pt", progress=steps.append)
    assert capfd.readouterr() == ("", "")
    assert (weights.path, weights.verb, weights.task) == (Path("yolo11n-more.pt"), "create", "detect")
    assert weights.arrived == weights.total and weights.path.is_file() and steps
    assert weights.notes == ["It keeps the source's 5 classes. Training takes the count from your data."]
    assert "nn.Identity" in weights._repr_html_()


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


def test_a_source_with_a_module_that_is_not_injected_gets_the_command_that_adds_it():
    with zipfile.ZipFile("base.pt") as stock, zipfile.ZipFile("theirs.pt", "w") as theirs:
        for name in stock.namelist():
            theirs.writestr(name, stock.read(name).replace(b".block\nSPPF", b".injected_sa\nSPPF"))
    assert "It needs sa. Run `yoloinject add theirs.pt` first." in refusal(
        "weights", "yolo11n-more", "--from", "theirs.pt"
    )


def test_a_source_with_the_same_blocks_and_other_channels_gets_a_warning(folder):
    text = small("[-1, 1, nn.MaxPool2d, [7, 1]]")  # which also needs an image of 224 or more
    Path("yolo11n-large-pool.yaml").write_text(f'# base: "yolo11n-base"\n{text}', encoding="utf-8")
    result = yoloinject("weights", "yolo11n-large-pool", "--from", "other.pt")
    assert "another family or size" in result.stderr


@pytest.mark.parametrize("name", REWRITTEN_NAMES)
def test_an_output_that_ultralytics_would_not_open_is_refused(name, tmp_path):
    assert not is_opened_as_named(name, tmp_path)
    message = refusal("weights", "yolo11n-more", "--from", "base.pt", "-o", name)
    assert "in place of" in message or "cannot open" in message
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["yolov5nu.pt", "yolov5n-start.pt", "our-yolov5n.pt", "权重 1.pt"])
def test_an_output_that_ultralytics_opens_is_allowed(folder, name, tmp_path):
    assert is_opened_as_named(name, tmp_path)
    checkout = Checkout(folder / "ultralytics")
    check_output(checkout, load_model(checkout, "yolo11n-more"), Path("base.pt"), Path(name))


def test_the_source_is_read_whatever_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for decoy in ("yolov5nu.pt", "Bobs.pt"):
        torch.save({"name": decoy}, decoy)
    for name in REWRITTEN_NAMES:
        Path(name).parent.mkdir(exist_ok=True)
        torch.save({"name": name}, name)
        assert read_checkpoint(name) == {"name": name}
    assert Path.cwd() == tmp_path


def test_a_yaml_that_cannot_be_named_from_another_folder_has_no_such_name(folder, tmp_path):
    checkout = Checkout(folder / "ultralytics")

    def name_of(model):
        return name_from_any_folder(Loader(checkout), load_model(checkout, str(model)))

    assert name_of("yolov8s-worldv2") == Path("yolov8s-worldv2.yaml")
    assert name_of("yolo11n-more") == folder / "yolo11n-more.yaml"
    # To find yolo11-base.yaml, ultralytics drops the first letter that follows a digit: here the folder's.
    (tmp_path / "v8s").mkdir()
    shutil.copy("yolo11-base.yaml", tmp_path / "v8s")
    assert name_of(tmp_path / "v8s" / "yolo11n-base.yaml") is None


def test_the_source_is_never_overwritten_even_through_a_link():
    os.link("base.pt", "link.pt")
    for output in ("base.pt", "link.pt"):
        assert "never overwritten" in refusal("weights", "yolo11n-more", "--from", "base.pt", "-o", output, "--force")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--from", "yolo11n.pt"], "ultralytics fetches yolo11n.pt with: yoloinject run"),
        (["--from", "yolov5n.pt"], "ultralytics fetches yolov5nu.pt with"),
        (["--from", "runs/best.pt"], "Check the path"),
        (["--from", "yolo11-base.yaml"], "not a checkpoint"),
        (["--from", "base.pt", "-o", "out.pth"], "ends in .pt"),
        (["--from", "base.pt", "-o", "nowhere/out.pt"], "no folder"),
        (["--from", "base.pt", "-o", "like-rtdetr.pt"], "'rtdetr' in the file name"),
    ],
)
def test_bad_names_are_refused(options, words):
    assert words in refusal("weights", "yolo11n-more.yaml", *options)
