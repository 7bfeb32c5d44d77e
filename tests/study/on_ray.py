"""Run yoloinject beside a real Ray cluster, and kill the first busy worker: `python on_ray.py HIDDEN WORD...`.

Ray probes outside addresses, so this must be started in a network namespace that has only loopback.
"""

import contextlib
import fcntl
import shlex
import socket
import struct
import subprocess
import sys
import threading
import time
from unittest.mock import patch

import psutil

from yoloinject.cli import cli
from yoloinject.probe_runner import PROBES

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


def kill_a_busy_worker(node):
    while True:
        time.sleep(0.5)
        for process in node.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "training.run" in process.cmdline():
                    process.parent().kill()
                    return


if __name__ == "__main__":
    node, _output = start_node([sys.argv[1], PROBES / "training", PROBES.parent / "study"])
    threading.Thread(target=kill_a_busy_worker, args=(node,), daemon=True).start()
    # To save time: these two steps have nothing to do with Ray.
    with patch("yoloinject.study.conduct.vet"), patch("yoloinject.study.conduct.measure_costs", return_value=({}, "")):
        cli(sys.argv[2:])
