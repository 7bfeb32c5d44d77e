"""Run yoloinject beside a real Ray cluster, and make trouble: `python on_ray.py HIDDEN WORD...`.

Ray probes outside addresses, so this must be started in a network namespace that has only loopback.
"""

import contextlib
import fcntl
import json
import shlex
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import patch

import psutil

from yoloinject.cli import cli
from yoloinject.probe_runner import PROBES
from yoloinject.study.costs import Costs

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def start_node(hidden):
    """Start a node to which these folders look empty, as they would on another machine."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", UP))
    ray = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block", "--num-cpus=1"]
    ray += ["--node-ip-address=127.0.0.1", "--disable-usage-stats", "--include-dashboard=false"]
    ray += ["--object-store-memory=100000000"]
    script = "".join(f"mount -t tmpfs none {shlex.quote(str(folder))} && " for folder in hidden) + shlex.join(ray)
    node = subprocess.Popen(["unshare", "--mount", "sh", "-c", script], stdout=subprocess.PIPE, text=True, cwd="/")
    assert any("Ray runtime started" in line for line in node.stdout)
    return psutil.Process(node.pid), node.stdout


def make_trouble(node):
    """Kill the trainer of seed 0, which fails that run; and once the whole worker of seed 1, which starts it again."""
    worker_was_killed = False
    while True:
        time.sleep(0.3)
        for process in node.children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                words = process.cmdline()
                if not any(word.endswith("launch.py") for word in words):
                    continue
                if json.loads(Path(words[-1], "request.json").read_bytes())["request"]["seed"] == 0:
                    process.kill()
                elif not worker_was_killed:
                    process.parent().kill()
                    worker_was_killed = True


if __name__ == "__main__":
    node, _output = start_node([sys.argv[1], PROBES / "training", PROBES.parent / "study"])
    threading.Thread(target=make_trouble, args=(node,), daemon=True).start()
    # To save time: these two steps have nothing to do with Ray.
    with patch("yoloinject.study.run.precheck", return_value={}), patch("yoloinject.study.run.measure_costs") as costs:
        costs.return_value = Costs()
        cli(sys.argv[2:])
