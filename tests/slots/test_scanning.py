"""A kind of part is one new file. This one is the example in docs/architecture.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.checkouts import snapshot

ROOT = Path(__file__).parents[2]
MODULE = """
class Swap(nn.Module):
    def __init__(self, half):
        super().__init__()
        self.half_width = half
    def forward(self, x):
        return torch.cat(x.split([self.half_width, self.half_width], 1)[::-1], 1)
"""


def test_one_new_file_gives_a_kind_that_every_command_knows(checkout, tmp_path):
    tool = tmp_path / "site" / "yoloinject"
    shutil.copytree(ROOT / "injector", tool)
    for name in ("modules", "templates"):
        shutil.copytree(ROOT / name, tool / name)
    [example] = re.findall(r"```python\n(.*?SLOT = .*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S)
    (tool / "slots" / "halves.py").write_text(example)

    def yoloinject(*words):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tool.parent), os.environ["PYTHONPATH"]])}
        result = subprocess.run([sys.executable, "-m", "yoloinject", *words], env=environment, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return (result.stdout + result.stderr).decode()

    original = snapshot(checkout)
    Path("mine.py").write_text(MODULE)
    assert "1 new class builds and runs" in yoloinject("add", "mine.py", "--slot", "halves")
    assert "wired  mine" in yoloinject("status")
    assert "row 9  [-1, 1, Swap, []]" in yoloinject("yaml", "--base", "yolo11n", "-o", "yolo11n-mine.yaml")
    yoloinject("remove", "mine")
    assert snapshot(checkout) == original
