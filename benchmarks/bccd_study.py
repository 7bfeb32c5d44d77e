"""Run the worked example of docs/compare.md, and rewrite its figures: `python -m benchmarks.bccd_study DIR`.

DIR holds the BCCD data set in YOLO format, with its `data.yaml`. The recipe and the commands are read from the page.
Where DIR already has the runs, nothing is trained and only the costs are measured again.
"""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.checkouts import copy_checkout

DOCS = Path(__file__).parents[1] / "docs"
CODE = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)
GENERATED = re.compile(r"(<!-- From the study's report\.md\. -->\n).*?(<!-- End of the report\. -->)", re.DOTALL)


def main(folder: Path) -> None:
    page = (DOCS / "compare.md").read_text(encoding="utf-8")
    recipe = CODE.findall(page.partition("## A paper's ablation")[2])[0]
    apply, compare = CODE.findall(page.partition("## Worked example")[2])[0].splitlines()
    (folder / "paper.toml").write_text(recipe, encoding="utf-8")
    commands = [compare]
    if not (folder / "ultralytics").exists():  # an earlier checkout keeps the code with which its runs were trained
        copy_checkout(folder)
        commands = [apply, compare]
    for command in commands:
        subprocess.run([sys.executable, "-m", *command.split()], cwd=folder, check=True)
    tables = (folder / "bccd" / "report.md").read_text(encoding="utf-8")
    page = (DOCS / "compare.md").read_text(encoding="utf-8")  # it may have been edited in the meantime
    (DOCS / "compare.md").write_bytes(GENERATED.sub(lambda old: f"{old[1]}\n{tables}\n{old[2]}", page).encode())
    (DOCS / "images" / "compare-bccd.svg").write_bytes((folder / "bccd" / "plots" / "differences.svg").read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
