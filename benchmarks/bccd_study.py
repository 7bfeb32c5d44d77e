"""Run the worked example of docs/compare.md, and rewrite its figures: `python -m benchmarks.bccd_study DIR`.

DIR holds the BCCD data set in YOLO format, with its `data.yaml`. Where DIR already has the runs, nothing is trained and
only the costs are measured again.
"""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.checkouts import copy_checkout

DOCS = Path(__file__).parents[1] / "docs"
STUDY = [
    "yaml --base yolo11n --module cot --replace P4,P5 --force",
    "yaml --base yolo11n --module sa --insert before:SPPF --force",
    "compare yolo11n.yaml yolo11n-cot-p4p5.yaml yolo11n-sa-before-sppf.yaml --data data.yaml --out bccd --seeds 3 "
    "--device cpu epochs=22 imgsz=160 batch=8 nbs=8 close_mosaic=5 plots=False",
]
GENERATED = re.compile(r"(<!-- From the study's report\.md\. -->\n).*?(<!-- End of the report\. -->)", re.DOTALL)


def main(folder: Path) -> None:
    def yoloinject(command: str) -> None:
        subprocess.run([sys.executable, "-m", "yoloinject", *command.split()], cwd=folder, check=True)

    if not (folder / "ultralytics").exists():
        copy_checkout(folder)
        yoloinject("add cot sa")
    for command in STUDY:
        yoloinject(command)
    tables = (folder / "bccd" / "report.md").read_text(encoding="utf-8")
    page = (DOCS / "compare.md").read_text(encoding="utf-8")
    (DOCS / "compare.md").write_bytes(GENERATED.sub(lambda old: f"{old[1]}\n{tables}\n{old[2]}", page).encode())
    (DOCS / "compare-bccd.svg").write_bytes((folder / "bccd" / "plots" / "differences.svg").read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
