"""The trial that a model with a new head must pass, in the tests and in benchmarks/heads.py."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.drawings import draw_dataset
from yoloinject import Project


def faults_in_life(package, folder, cases):
    """Write a variant for each (base, head), and train, resume, fuse and export it. Return what went wrong."""
    project, words = Project(package), []
    for base, head in cases:
        variant = project.yaml(base=base, head=head, output=folder / f"{base}-with-{head}.yaml")
        words += [variant.path.name, draw_dataset(folder / variant.task, train=4, val=2, task=variant.task)]
    offline = Path(__file__).with_name("offline")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (offline, package.parent)))}
    command = [sys.executable, Path(__file__).parent / "scripts" / "head_life.py", *words]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr[-2000:]
    lives = json.loads(result.stdout.splitlines()[-1])
    assert len(lives) == len(cases)
    return {
        name: life
        for name, life in lives.items()
        if not (life["resumed"] and life["fused"] < 1e-4 and life["exported"] < 1e-4)
    }
