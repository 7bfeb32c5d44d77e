import json
import subprocess
import sys
from pathlib import Path

from yoloinject.probe_process import environment

SCRIPT = Path(__file__).with_name("checkpoints.py")


def in_checkout(package, jobs):
    """Do named jobs in one process beside a checkout, and return their results. See checkpoints.py for the jobs."""
    command = [sys.executable, SCRIPT, json.dumps(list(jobs.values()), default=str)]
    result = subprocess.run(command, cwd=package.parent, env=environment(package), capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return dict(zip(jobs, json.loads(result.stdout.splitlines()[-1]), strict=True))
