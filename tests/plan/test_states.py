import json
from dataclasses import replace

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import yoloinject
from tests.support.lookalikes import lookalike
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
