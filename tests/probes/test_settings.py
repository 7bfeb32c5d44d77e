import pytest

from tests.support.checkouts import release
from tests.support.variants import PYTHON
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.verify import VERIFY


# 8.0.58 crashes on import if YOLO_CONFIG_DIR is set.
@pytest.mark.parametrize("version", ["8.0.58", "8.4.0"])
def test_a_probe_leaves_the_user_s_settings_alone(version, tmp_path, monkeypatch):
    package = release(version)
    (tmp_path / ".config").mkdir()
    for name in ("HOME", "USERPROFILE", "YOLO_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    assert run_probe(VERIFY, {"stock": None, "names": [], "rows": [], "steps": []}, package, PYTHON)["rows"] == []
    assert not list(tmp_path.rglob("settings.*"))
