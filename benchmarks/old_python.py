"""Run the modules and every probe in an old Python with an old torch, through the command line.

python -m benchmarks.old_python PYTHON

PYTHON needs torch, faster-coco-eval and what ultralytics imports. For the oldest that ultralytics supports:

\b
    micromamba create -y -p old -c conda-forge python=3.8 pip
    old/bin/python -m pip install torch==1.8.1 torchvision==0.9.1 "numpy<1.24" ultralytics==8.4.190 faster-coco-eval
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import msgspec

from tests.support.checkouts import copy_checkout
from tests.support.drawings import draw_dataset
from yoloinject.catalogue.entries import all_entries, keys

ROOT = Path(__file__).parents[1]
VARIANT = "yolo11n-mixed.yaml"
BRIEFLY = "epochs=1 imgsz=64 batch=4 workers=0 plots=False"


def steps(data: Path) -> list[tuple[list[str], str]]:
    """Return each command's words, with text that its output must hold."""
    trial = str(ROOT / "benchmarks" / "modules" / "old_torch.py")
    return [
        (["add", *keys(), "wiou"], "verified"),
        (["run", "python", trial], "examples pass"),
        (f"yaml --base yolo11n --module cot+sa --replace P4 --loss wiou+slide -o {VARIANT}".split(), VARIANT),
        (["layers", VARIANT], "C3k2_CoT"),
        (["check", VARIANT, "--imgsz", "64"], "arameters"),
        (["weights", VARIANT, "--from", "yolo11n.pt"], "yolo11n-mixed.pt"),
        (["compare", "yolo11n.yaml", VARIANT, "--data", str(data), "--seeds", "1", *BRIEFLY.split()], "mAP50"),
    ]


@click.command(help=__doc__)
@click.argument("python", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--release", help="The ultralytics release to use.  [default: the one installed here]")
@click.option("--verbose", is_flag=True, help="Print the output of the commands that pass too.")
def main(python: Path, release: str | None, verbose: bool) -> None:
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_checkout(folder, release)
        examples = {entry.key: entry.manifest.examples for entry in all_entries()}
        (folder / "examples.json").write_text(json.dumps(msgspec.to_builtins(examples)), encoding="utf-8")
        environment = {**os.environ, "YOLO_CONFIG_DIR": scratch, "YOLO_OFFLINE": "true", "PYTHONPATH": str(ROOT)}
        for (name, *words), expected in steps(draw_dataset(folder / "drawings")):
            command = [sys.executable, "-m", "yoloinject", name, "--python", python.absolute(), *words]
            result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
            output = result.stdout + result.stderr
            passed = result.returncode == 0 and expected in output
            click.echo(f"{name:<8} {'ok' if passed else 'FAILED'}")
            if verbose or not passed or name == "run":
                click.echo(output)
            failures += not passed
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
