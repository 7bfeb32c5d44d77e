import subprocess
import sys

import tomli

from tests.support.cli import refusal, yoloinject
from tests.support.packaging import pip


def test_the_demo_builds_both_models_in_a_checkout_that_pip_accepts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = yoloinject("demo")
    assert "verified  yolo11n is unchanged" in result.stderr
    assert result.stdout.splitlines()[-1].split() == ["total", "2,624,080", "total", "2,653,008"]
    assert result.stdout.count("<- changed") == 2

    root = tmp_path / "yoloinject-demo" / "ultralytics"
    project = tomli.loads((root / "pyproject.toml").read_text())["project"]
    assert project["scripts"]["yolo"] == "ultralytics.cfg:entrypoint" and (root / "LICENSE").is_file()
    pip("install", "--no-deps", "--target", tmp_path / "site", "-e", root)
    script = "import importlib.util, site, sys; sys.path = [p for p in sys.path if 'site-packages' not in p]; "
    script += "site.addsitedir('../site'); print(importlib.util.find_spec('ultralytics').origin)"
    found = subprocess.run(
        [sys.executable, "-c", script], cwd=root.parent, capture_output=True, text=True, check=True
    ).stdout
    assert found.strip() == str(root / "ultralytics" / "__init__.py")

    assert "is a checkout already" in refusal("init", root)
    assert "not an empty folder" in refusal("init", tmp_path / "site")
    assert "not empty" in refusal("demo", root)
