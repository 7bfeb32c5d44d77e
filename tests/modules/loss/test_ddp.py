import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import yoloinject


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and names Linux's loopback interface")
def test_two_ranks_stay_in_step_when_one_has_no_foreground(checkout):
    folder = checkout.parent
    yoloinject("add", "wiou", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--loss", "wiou", "--output", folder / "yolo11n-wiou.yaml")
    script, environment = Path(__file__).with_name("two_ranks.py"), os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([sys.executable, script, folder], env=environment, check=True, timeout=300)

    full, empty = (json.loads((folder / f"rank-{rank}.json").read_text()) for rank in "01")
    assert full["moved"] == empty["moved"]
    assert any(full["moved"]) and all(map(math.isfinite, full["moved"]))
    assert 1 > full["means"][0] > full["means"][1]
    assert 1 == empty["means"][0] > empty["means"][1]
