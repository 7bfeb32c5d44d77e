"""One real study, which is killed, finished and extended. The tests share it, since every run imports torch."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import psutil
import pytest

from tests.study.tiny import ARGUMENTS, CONFIG, TINY
from tests.support import fork_server
from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.drawings import draw_dataset
from yoloinject import extras
from yoloinject.probes.checkpoints import write_checkpoint
from yoloinject.probes.models import build

BASE, VARIANT = "yolo11s-tiny", "yolo11s-tiny-se-after-3"
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def read(path):
    return json.loads(path.read_bytes())


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    home = tmp_path_factory.mktemp("实验 1")
    package = copy_checkout(home)
    yoloinject("add", "se", "--target", package, "--no-verify")
    (home / f"{BASE}.yaml").write_text(TINY, encoding="utf-8")
    (home / "yolo11-tiny.yaml").write_text("a decoy, which some releases would open instead", encoding="utf-8")
    source = build(CONFIG)
    write_checkpoint(source, home / "source.pt")
    data = draw_dataset(tmp_path_factory.mktemp("数据"), val=4)
    (data.parent / "images" / "test" / "3.png").unlink()

    def words(*more, out=home / "study"):
        sweep = ["--base", home / f"{BASE}.yaml", "--module", "se", "--insert", "after:3", "--from", home / "source.pt"]
        pairs = [f"{key}={value}" for key, value in {**ARGUMENTS, "imgsz": "40,60", "freeze": 5}.items()]
        return [
            str(word) for word in ("compare", *sweep, *pairs, "--data", data, "--target", package, "--out", out, *more)
        ]

    folder = home / "study"
    first = subprocess.Popen([sys.executable, "-m", "yoloinject", *words("--seeds", 1, "--device", "cpu")])
    try:
        assert wait_for(lambda: first.poll() or list(folder.glob(f"unfinished/*/{VARIANT}-seed-0/args.yaml")), 300)
        trainer = fork_server.at_work(psutil.Process(first.pid).children(recursive=True)[-1])
        trainer.suspend()  # or it might finish before the kill
        rival = refusal(*words())
    finally:
        first.kill()
        first.wait()
    trainer.resume()
    wait_for(lambda: not is_alive(trainer), 60)
    orphans_work = list(folder.glob("unfinished/*/*/answer.json"))
    before = snapshot(folder / "runs")

    with patch("yoloinject.study.run.precheck", return_value={}):  # to save time: these models have just passed
        second = yoloinject(*words("--seeds", 2, "--device", "cpu,cpu", "--split", "test", "--json"))
    return SimpleNamespace(**locals())


def test_a_killed_study_leaves_no_trainer_behind(study):
    assert not is_alive(study.trainer)
    assert not study.orphans_work


def test_a_second_compare_is_kept_out(study):
    assert "another compare is working" in study.rival


def test_only_what_is_missing_is_trained(study):
    assert {name.rpartition("/seed-0/")[0] for name in study.before} == {BASE}
    assert study.before.items() <= snapshot(study.folder / "runs").items()
    assert "3 of 4 runs" in study.second.stderr
    assert study.second.stderr.count(" left)") == 3
    assert not (study.folder / "unfinished").exists()


def test_the_model_trained_is_the_one_named_and_starts_from_the_weights(study):
    # Only a process that imports the checkout can open its checkpoints.
    script = (
        "import json, sys, torch; model = torch.load(sys.argv[1], weights_only=False)['model'].model; "
        "still = [not row.bn.running_mean.any() for row in (model[5], model[6].cv1)]; "
        "print(json.dumps([[type(row).__name__ for row in model], model[5].conv.weight.tolist(), still]))"
    )
    best = study.folder / "runs" / VARIANT / "seed-1" / "weights" / "best.pt"
    output = subprocess.check_output([sys.executable, "-B", "-c", script, best], cwd=study.home)
    rows, weight, still = json.loads(output.splitlines()[-1])
    assert rows == ["Conv", "Conv", "Conv", "C2f", "SE", "Conv", "C2f", "Detect"]
    pretrained = study.source.model[4].conv.weight  # a row earlier, so ultralytics' own loading would lose it
    assert pretrained.shape == (32, 32, 3, 3)  # 64 channels at scale s, not 16 at scale n
    assert (pretrained.new_tensor(weight) - pretrained).abs().mean() < pretrained.abs().mean() / 5
    assert still == [True, False]  # freeze=5 ends with the baseline's layer 4, which is 5 here


def test_each_seed_trains_differently(study):
    curves = [read(path)["curve"] for path in study.folder.glob("runs/*/*/result.json")]
    assert [len(curve) for curve in curves] == [2] * 4
    assert len({curve[-1]["loss"] for curve in curves}) == 4


def test_the_report_has_every_figure_for_the_split_asked_for(study):
    report = json.loads(study.second.stdout)
    assert report == read(study.folder / "report.json")
    assert (report["baseline"], report["split"]) == (BASE, "test")
    base, variant = report["models"]
    assert list(variant["metrics"]) == ["Precision", "Recall", "mAP50", "mAP50-95"]
    assert [score["label"] for score in variant["classes"].values()] == ["AP box", "AP disc"]
    assert "small" in variant["sizes"] and "large" not in variant["sizes"]  # no drawing is 96 pixels wide
    runs = [read(path) for path in sorted(study.folder.glob(f"runs/{VARIANT}/*/result.json"))]
    assert variant["metrics"]["Recall"]["values"] == [
        100 * run["scores"]["test"]["metrics"]["recall(B)"] for run in runs
    ]
    assert base["cost"]["parameters"] == sum(each.numel() for each in build({**CONFIG, "nc": 2}).parameters())
    assert report["conditions"].startswith("imgsz=64 ")  # as the trainer rounds it
    assert all(figure > 0 for figure in variant["cost"].values())
    assert variant["cost"]["fps"] * variant["cost"]["latency_ms"] == pytest.approx(1000)
    assert all((study.folder / f"report.{kind}").stat().st_size for kind in ("html", "csv", "md", "tex"))


def test_the_folder_records_how_the_results_came_about(study):
    index = read(study.folder / "study.json")
    assert index["format"] == 1
    assert index["settings"]["versions"]["ultralytics"] == "8.4.190"
    assert index["settings"]["arguments"]["imgsz"] == [40, 60]
    assert index["settings"]["data"]["images"] == {"train": 8, "val": 4, "test": 3}
    assert index["settings"]["weights"] == sha256((study.home / "source.pt").read_bytes()).hexdigest()
    model, injected = index["models"][VARIANT], "nn/modules/injected_se.py"
    assert model["yaml"] == sha256((study.folder / "models" / f"{VARIANT}.yaml").read_bytes()).hexdigest()
    assert injected in model["sources"] and injected not in index["models"][BASE]["sources"]


def test_an_edited_module_is_refused_but_a_newly_added_one_is_not_blamed(study, tmp_path):
    package = Path(shutil.copytree(study.package, tmp_path / "ultralytics"))
    yoloinject("add", "eca", "--target", package, "--no-verify")
    with (package / "nn" / "modules" / "injected_se.py").open("a", encoding="utf-8") as file:
        file.write("SE.edited = True\n")
    before = snapshot(study.folder)
    message = refusal(*study.words("--seeds", 2, "--target", package))
    assert f"another {VARIANT}: source of nn/modules/injected_se.py changed. " in message
    assert snapshot(study.folder) == before


@pytest.mark.wide
def test_ray_gives_the_same_run_with_no_shared_disk_though_a_worker_dies_and_a_run_fails(study, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "mount", "-t", "tmpfs", "none", tmp_path]).returncode:
        pytest.skip("Ray probes outside addresses, and there are no Linux namespaces here to contain it")
    folder = Path(shutil.copytree(study.folder, study.home / "on-ray"))
    run = Path("runs", VARIANT, "seed-1")
    shutil.rmtree(folder / run)
    shutil.rmtree(folder / "runs" / BASE / "seed-0")
    script = Path(__file__).parents[1] / "study" / "on_ray.py"
    command = study.words("--seeds", 2, "--ray", "127.0.0.1:6379", out=folder)
    result = subprocess.run(
        [*ISOLATED, sys.executable, script, study.home, *command],
        env={**os.environ, "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_TOKEN": secrets.token_hex(32)},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert result.returncode == 1, result.stderr
    assert f"Seed 0 of {BASE} failed and is left out: the process ended with status -9" in result.stdout
    assert result.stderr.count("the Ray worker died") == 1
    assert "The cluster shows no GPU, so the runs use its CPUs" in result.stderr
    assert "Difference from the baseline on the val split" in result.stdout
    assert read(folder / run / "result.json")["curve"] == read(study.folder / run / "result.json")["curve"]
    assert (folder / run / "weights" / "best.pt").is_file()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["yolo11n"], "at least one other model"),
        (["yolo11n", "yolo11s.pt"], "weights with --from"),
        (["yolo11n", "absent.yaml"], "no model 'absent.yaml'"),
        (["--module", "se"], "--base"),
        (["yolo11n", "yolo11s", "seed=1"], "--seeds"),
        (["yolo11n", "yolo11s", "--seeds", "0"], "from 1 to 100"),
        (["yolo11n", "yolo11s", "time=0.5"], "gives a slower model fewer epochs"),
        (["yolo11n", "yolo11s", "batch=-1"], "the same batch"),
        (["yolo11n", "yolo11s", "--from", "weights.onnx"], "is not a checkpoint"),
        (["yolo11n", "yolo11s", "--out", "ultralytics"], "is not a study"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(checkout, words, message):
    assert message in refusal("compare", *words, "--data", "data.yaml")
    assert [path.name for path in checkout.parent.iterdir()] == ["ultralytics"]


def test_a_cluster_that_is_down_is_refused_before_ray_starts(checkout, monkeypatch):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray may start only inside a namespace"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        message = refusal("compare", "yolo11n", "yolo11s", "--data", "data.yaml", "--ray", address)
    assert f"cannot join Ray at {address}" in message
    assert not Path("study").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(extras.EXTRAS, "ray", ("not_installed",))
    assert 'pip install ".[ray]"' in refusal("compare", "a", "b", "--data", "data.yaml", "--ray", "auto")
