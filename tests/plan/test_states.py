import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike, tasks_of, treatment
from yoloinject.checkout.files import Files
from yoloinject.checkout.records import read_record


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    yoloinject("add", "se", "--no-verify")
    return package


def state(code):
    report = json.loads(yoloinject("status", "--json", code=code).stdout)
    return report["modules"][0]["state"]


def test_status_reports_the_target_and_the_copy_that_python_imports(package):
    report = json.loads(yoloinject("status", "--json").stdout)
    assert (report["target"], report["version"], report["imports_target"]) == (str(package), "1.0.0", False)
    assert "site-packages" in report["imports"]
    assert "C2f, C3k2" in report["shape"]
    assert state(0) == "wired"


@pytest.mark.parametrize("name", ["nn/tasks.py", "nn/modules/__init__.py", "nn/modules/block.py"])
def test_sync_wires_a_reverted_file_again(package, name, tmp_path):
    wired = snapshot(package)
    (package / name).write_bytes((lookalike(tmp_path / "pristine") / name).read_bytes())
    assert state(1) == "unwired"
    yoloinject("sync", "--no-verify")
    assert snapshot(package) == wired


@pytest.mark.parametrize("prefix", ["", "My_"])
def test_sync_restores_a_deleted_file(tmp_path, monkeypatch, prefix):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    yoloinject("add", "se", "cbam", "--no-verify", "--prefix", prefix)
    wired = snapshot(package)
    for path in package.glob("nn/modules/injected_*"):
        path.unlink()
    assert state(1) == "unwired"
    yoloinject("sync", "--no-verify")
    assert snapshot(package) == wired


def test_a_module_is_unwired_without_one_that_it_needs(package):
    yoloinject("add", "timm", "--no-verify")
    yoloinject("remove", "pick")
    assert "unwired  timm  it needs the catalogue's pick" in yoloinject("status", code=1).stdout
    yoloinject("sync", "--no-verify")
    assert "wired  timm  Timm" in yoloinject("status").stdout
    assert "`yoloinject remove pick` takes it out" in yoloinject("remove", "timm").stderr


@pytest.mark.parametrize("name", ["injected_se - 副本.py", "injected_se_old.py"])
def test_a_spare_copy_of_an_injected_file_is_no_module(package, name):
    spare = package / "nn/modules" / name
    spare.write_bytes(spare.with_name("injected_se.py").read_bytes())
    assert state(0) == "wired"
    assert "Nothing to do" in yoloinject("sync", "--no-verify").stderr
    yoloinject("remove", "--all")
    assert spare.is_file()


def test_sync_updates_an_older_source(package):
    path, current = package / "nn/modules/injected_se.py", snapshot(package)
    record = read_record(path, Files())
    path.write_text(replace(record, body=record.body.replace("hidden", "middle")).text, encoding="utf-8")
    assert state(1) == "outdated"
    yoloinject("sync", "--no-verify")
    assert snapshot(package) == current


def test_an_edited_source_is_left_alone(package):
    path = package / "nn/modules/injected_se.py"
    path.write_text(path.read_text(encoding="utf-8") + "# 我的修改\n", encoding="utf-8")
    edited = snapshot(package)
    assert state(0) == "edited"
    yoloinject("sync", "--no-verify")
    yoloinject("add", "se", "--no-verify")
    assert snapshot(package) == edited


WIRED_FILES = ["nn/modules/block.py", "nn/modules/__init__.py", "nn/tasks.py"]
OWN_EMA = "class EMA(nn.Module):\n    def __init__(self, c1):\n        self.mine = True\n"


def lose(package, reverted, pristine):
    """Do what `git checkout` of some files and `git clean` do."""
    for name in reverted:
        (package / name).write_bytes(pristine[name])
    for path in package.glob("nn/modules/injected_*"):
        path.unlink()


@pytest.mark.parametrize("reverted", [*combinations(WIRED_FILES, 1), *combinations(WIRED_FILES, 2)])
@pytest.mark.parametrize("repair", [("sync", "--no-verify"), ("remove", "--all")])
def test_any_trace_in_any_file_counts(reverted, repair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    pristine = snapshot(package)
    yoloinject("add", "cbam", "cot", "--no-verify")
    wired = snapshot(package)
    lose(package, reverted, pristine)
    assert yoloinject("status", code=1).stdout.count(" unwired ") == 2
    yoloinject(*repair)
    assert snapshot(package) == (wired if repair[0] == "sync" else pristine)


@pytest.mark.parametrize("reverted", [(), *combinations(WIRED_FILES, 2)])
@pytest.mark.parametrize(("options", "key"), [([], "my_ema"), (["--key", "ema"], "ema")])
def test_the_catalogue_s_module_never_takes_the_place_of_a_lost_own_one(reverted, options, key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    pristine = snapshot(package)
    Path("EMA.py").write_text(OWN_EMA)
    yoloinject("add", "EMA.py", "--no-verify", *options)
    wired = snapshot(package)
    assert f"nn/modules/injected_{key}.py" in wired

    lose(package, reverted, pristine)
    assert "it came from your EMA.py" in refusal("sync", "--no-verify")
    assert key in refusal("add", "ema", "--no-verify")
    yoloinject("add", "EMA.py", "--no-verify")  # it keeps its key without being told
    assert snapshot(package) == wired


def test_a_merge_conflict_in_our_edits_is_named(package):
    tasks = package / "nn/tasks.py"
    ours = "            if m in {C3k2, C3k2_SE}:\n"
    theirs = "            if m is C3k2:  # for large models\n"
    conflict = f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> upstream\n"
    text = tasks.read_text()
    tasks.write_text(text.replace(ours, conflict))
    message = refusal("status")
    assert "tasks.py:14: git has left a merge conflict" in message and "yoloinject sync" in message

    tasks.write_text(text.replace(ours, theirs))  # as the message advises
    yoloinject("sync", "--no-verify")
    assert treatment(package, "C3k2_SE") == treatment(package, "C3k2")


@pytest.mark.parametrize(
    ("first", "second", "call"),
    [
        ("c1, c2, k=3", "c1, k=3", (32, 5)),
        ("c1, k=3", "c1, c2, k=3", (32, 64, 5)),
        ("c1, c2, n=1", "c1, c2, k=3, s=2", (32, 64, 5)),
    ],
)
def test_a_class_whose_parameters_change_is_registered_anew(first, second, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    pristine = snapshot(package)
    for parameters in (first, second):
        Path("blk.py").write_text(f"class Blk(nn.Module):\n    def __init__(self, {parameters}): ...\n")
        old_tasks = tasks_of(package)
        yoloinject("add", "blk.py", "--no-verify")
    assert treatment(package, "Blk", (-1, 1, [256, 5]))[0][0][0] == call
    assert state(0) == "wired"

    if "c2" in first:  # the first release left the old registration in place
        (package / "nn/tasks.py").write_text(old_tasks)
        assert state(1) == "unwired"
        yoloinject("sync", "--no-verify")
        assert treatment(package, "Blk", (-1, 1, [256, 5]))[0][0][0] == call
    yoloinject("remove", "blk")
    assert snapshot(package) == pristine


def test_a_class_that_the_user_has_taken_out_is_unwired_by_sync(package):
    path = package / "nn/modules/injected_se.py"
    path.write_text(path.read_text("utf-8").replace("class C2f_SE(", "class Renamed("), "utf-8")
    assert state(1) == "unwired"
    yoloinject("sync", "--no-verify")
    assert state(0) == "edited"
    assert not any("C2f_SE" in (package / name).read_text() for name in WIRED_FILES)
    assert treatment(package, "C3k2_SE") == treatment(package, "C3k2")
