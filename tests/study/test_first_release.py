"""A whole study that yoloinject 0.1.0 made on ultralytics 8.4.67, whose MuSGD finds the head by its number.

The baseline's head is layer 23 and the variant's is 24, so only the baseline's had the higher learning rate.
Never write the sample again.
"""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import yoloinject
from yoloinject import Project
from yoloinject.errors import Refusal
from yoloinject.progress import ignore
from yoloinject.study.costs import Costs

SAMPLE = Path(__file__).parent / "format_1_whole"
BASE, VARIANT = "yolo11n-tiny", "yolo11n-tiny-se-after-3"
ARGUMENTS = {"epochs": 2, "imgsz": 64, "batch": 2, "nbs": 2, "plots": False, "optimizer": "MuSGD", "freeze": 2}


def resume(home, progress=ignore, **options):
    options = {"base": home / f"{BASE}.yaml", "module": "se", "insert": "after:3", "seeds": 1, **ARGUMENTS, **options}
    # To save time: these two steps store nothing that the sample could contradict.
    with patch("yoloinject.study.run.precheck", return_value={}), patch("yoloinject.study.run.measure_costs") as costs:
        costs.return_value = Costs()
        project, data = Project(home / "ultralytics", progress=progress), home / "data" / "data.yaml"
        return project.compare(data=data, out=home / "study", device="cpu", **options)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    home = Path(shutil.copytree(SAMPLE, tmp_path_factory.mktemp("old") / "home"))
    index = json.loads((home / "study" / "study.json").read_bytes())
    index["settings"]["versions"]["torch"] = str(torch.__version__)  # another torch is rightly refused
    (home / "study" / "study.json").write_text(json.dumps(index), encoding="ascii")
    package = copy_checkout(home, "8.4.67")
    yoloinject("add", "se", "eca", "wiou", "--target", package, "--no-verify")  # these edit the trainer and the loss
    shutil.copy(home / "injected_se.py.txt", package / "nn" / "modules" / "injected_se.py")
    steps = []
    return SimpleNamespace(home=home, package=package, steps=steps, result=resume(home, progress=steps.append))


@pytest.fixture
def edit():
    """Change a file until the test ends."""
    originals = {}

    def replace(file, old, new):
        originals[file] = file.read_bytes()
        assert old in originals[file]
        file.write_bytes(originals[file].replace(old, new, 1))

    yield replace
    for file, data in originals.items():
        file.write_bytes(data)


def test_the_fair_run_is_kept_and_the_unfair_one_is_put_aside_and_trained_again(resumed):
    study, sample = resumed.home / "study", SAMPLE / "study"
    assert snapshot(study / "runs" / BASE) == snapshot(sample / "runs" / BASE)
    assert snapshot(study / "superseded" / VARIANT) == snapshot(sample / "runs" / VARIANT)
    assert [step.subject.partition(",")[0] for step in resumed.steps if step.verb == "trained"] == [VARIANT]
    assert resumed.result.ok
    assert [(each.name, len(each.runs)) for each in resumed.result.summary.results] == [(BASE, 1), (VARIANT, 1)]


def test_the_same_seed_now_trains_the_variant_differently(resumed):
    file = Path("study", "runs", VARIANT, "seed-0", "result.json")
    old, new = (json.loads((home / file).read_bytes())["curve"][-1]["loss"] for home in (SAMPLE, resumed.home))
    assert abs(new - old) > 0.0001


def test_the_report_says_why(resumed):
    [note] = resumed.result.summary.notes
    assert note.startswith(f"{VARIANT}: its earlier runs are left out, because the optimizer chose its learning rates")
    assert note in resumed.result.page.read_text(encoding="utf-8")


def test_the_report_gains_each_model_s_diagram_with_the_study_s_classes_and_size(resumed):
    page = resumed.result.page.read_text(encoding="utf-8")
    base, variant = (
        (resumed.home / "study" / "plots" / f"model-{name}.svg").read_text("utf-8") for name in (BASE, VARIANT)
    )
    assert base in page and variant in page
    assert ">3×64×64<" in base and f">{4 + 2}×" in base
    assert f">not in {BASE}<" in variant and "not in" not in base


def test_what_the_first_release_stored_is_still_there(resumed):
    old, new = (json.loads((home / "study" / "study.json").read_bytes()) for home in (SAMPLE, resumed.home))
    assert new["format"] == 1
    assert {**old["settings"], "versions": None} == {**new["settings"], "versions": None}
    for name, model in old["models"].items():
        assert (model["config"], model["sources"]) == (new["models"][name]["config"], new["models"][name]["sources"])


@pytest.mark.parametrize(
    ("file", "old", "message"),
    [
        ("nn/modules/conv.py", b"p = k // 2", f"another {BASE}: source of nn/modules/conv.py:autopad changed"),
        ("utils/loss.py", b"import torch\n", "other training code: utils/loss.py changed"),
        ("nn/autobackend.py", b"import torch\n", "other training code: nn/autobackend.py changed"),
    ],
)
def test_changed_code_is_named_before_any_process_starts(resumed, edit, file, old, message):
    edit(resumed.package / file, old, b"pass; " + old)
    with patch("subprocess.Popen", side_effect=AssertionError), pytest.raises(Refusal, match=message):
        resume(resumed.home, seeds=2)


def test_a_corrected_label_is_noticed_though_the_label_cache_goes_by_size(resumed, edit):
    assert (resumed.home / "data" / "labels" / "train.cache").exists()
    edit(resumed.home / "data" / "labels" / "train" / "0.txt", b"0 ", b"1 ")
    with pytest.raises(Refusal, match="data splits train changed"):
        resume(resumed.home, seeds=2)


def test_a_finished_study_that_went_by_the_clock_is_reported_but_not_extended(resumed, edit):
    edit(resumed.home / "study" / "study.json", b'"time": null', b'"time": 0.5')
    with pytest.raises(Refusal, match="fewer epochs"):
        resume(resumed.home, time=0.5, seeds=2)
    assert "This comparison is not fair: time=0.5" in repr(resume(resumed.home, time=0.5))


def test_a_failure_to_draw_does_not_lose_the_report(resumed):
    with (
        patch("yoloinject.study.diagrams.paint", side_effect=MemoryError("too large")),
        patch("yoloinject.study.run.keep_heatmap", side_effect=OSError("disk full")) as keep_heatmap,
    ):
        result = resume(resumed.home)
    assert "The heatmap could not be made: OSError: disk full." in result.page.read_text(encoding="utf-8")
    assert keep_heatmap.call_args.args[2] == [str(path) for path in sorted(resumed.home.glob("data/images/val/*.png"))]
    assert f"{BASE}: its diagram could not be drawn: MemoryError: too large." in result.page.read_text(encoding="utf-8")
    assert not list((resumed.home / "study" / "plots").glob("model-*"))
