import subprocess
import sys

from tests.support.cli import refusal
from tests.support.lookalikes import lookalike


def test_a_command_imports_the_target_and_keeps_its_options_and_exit_code(tmp_path):
    package = lookalike(tmp_path / "my fork")
    script = "import sys, ultralytics; print(ultralytics.__file__, sys.argv[1:]); sys.exit(7)"
    command = [sys.executable, "-m", "yoloinject", "run", "--target", package, "python", "-c", script, "--target", "$x"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (7, f"{package / '__init__.py'} ['--target', '$x']\n")


def test_what_cannot_work_is_refused(tmp_path, monkeypatch):
    package = lookalike(tmp_path / "fork")
    monkeypatch.chdir(lookalike(tmp_path / "other").parent)
    assert "in the folder of your script" in refusal("run", "--target", package, "python", "train.py")
    assert "yoloinject run python train.py" in refusal("run", "train.py")
