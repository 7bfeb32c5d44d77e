"""For every task, ultralytics trains and exports what `yaml` and `weights` wrote, by the commands that they print."""

import math
import shlex
import shutil

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.drawings import draw_dataset
from tests.weights.child import in_checkout

# Each base with its task, and the count of terms in its loss.
BASES = {
    "yolo11n": ("detect", 3),
    "yolo11n-seg": ("segment", 4),
    "yolo11n-pose": ("pose", 5),
    "yolo11n-obb": ("obb", 3),
    "yolo11n-cls": ("classify", 1),
    "yolov8n-rtdetr": ("detect", 3),
}
SETTINGS = ["epochs=1", "imgsz=64", "batch=2", "workers=0", "plots=False", "device=cpu"]


def printed_training(result):
    """Return the words of the `yolo train` command that a command printed."""
    [line] = [line for line in result.stderr.splitlines() if "yolo train" in line]
    words = shlex.split(line)
    return words[words.index("yolo") :]


def shrink(package):
    """Give the stock models fewer channels, and RT-DETR one small decoder layer. Their size proves nothing here."""
    for path in (package / "cfg" / "models").glob("*/*.yaml"):
        text = path.read_text(encoding="utf-8").replace("0.25, 1024]", "0.25, 512]")
        text = text.replace("RTDETRDecoder, [nc]]", "RTDETRDecoder, [nc, 32, 20, 4, 2, 1, 32]]")
        path.write_text(text, encoding="utf-8")


def prepare(package, base, folder):
    """Write a variant, its weights and its data in the current folder, and return the jobs for ultralytics."""
    task, name = BASES[base][0], f"{base}-sa"
    data = draw_dataset(folder / "dataset" if task == "classify" else folder, train=2, val=2, task=task)
    from_yaml = printed_training(yoloinject("yaml", "--base", base, "--insert", "after:6", "-o", f"{name}.yaml"))
    from_weights = printed_training(yoloinject("weights", f"{name}.yaml", "--from", package.parent / f"{base}.pt"))
    from_yaml = [f"data={data}" if word.startswith("data=") else word for word in from_yaml]  # in the sample's place
    image = next(folder.rglob("0.png"))
    return {
        (base, "yaml"): ("train", folder, [*from_yaml, *SETTINGS]),
        (base, "weights"): ("train", folder, [*from_weights, *SETTINGS]),
        (base, "export"): ("export", folder / f"{name}.pt", image),
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory, pytestconfig):
    home = tmp_path_factory.mktemp("tasks")
    package = copy_checkout(home)
    shrink(package)
    yoloinject("add", "sa", "--target", package, "--no-verify")
    in_checkout(package, {base: ("make", f"{base}.yaml", f"{base}.pt") for base in BASES})
    jobs = {}
    for base in BASES:
        (home / base).mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(home / base)
            jobs |= prepare(package, base, home / base)
    if not pytestconfig.getoption("wide"):  # only the wide tests look at the trainings
        jobs = {key: job for key, job in jobs.items() if job[0] != "train"}
    yield in_checkout(package, jobs)
    shutil.rmtree(home)  # a hundred megabytes of checkpoints


@pytest.mark.parametrize("command", ["yaml", "weights"])
@pytest.mark.parametrize("base", BASES)
@pytest.mark.wide
def test_the_printed_command_trains(results, base, command):
    task, terms = BASES[base]
    trained = results[base, command]
    assert trained["task"] == task
    assert trained["rows"][7] == "ShuffleAttention"
    assert len(trained["losses"]) >= terms and all(map(math.isfinite, trained["losses"])) and any(trained["losses"])


@pytest.mark.parametrize("base", BASES)
def test_the_checkpoint_predicts_and_exports(results, base):
    exported = results[base, "export"]
    assert exported["task"] == BASES[base][0]
    assert exported["error"] < 0.01
