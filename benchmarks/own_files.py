"""Add each module file in some folders as a user would: `python -m benchmarks.own_files FOLDER...`.

A module file is a .py directly in one of the folders, with a line that starts a class deriving from something of
`nn`, from `Module`, or from one of ultralytics' blocks. The files of ultralytics' own nn/modules do not count.

Each gets a fresh copy of the installed ultralytics, `yoloinject add FILE --prefix My`, and then the `yaml` command
that `add` prints. own_file_judge.py then judges the model. All this runs the files' own code.
"""

import argparse
import compileall
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from pathlib import Path

from click.testing import CliRunner
from tabulate import tabulate

from tests.support import fork_server
from tests.support.checkouts import copy_checkout
from yoloinject.cli import cli

RIGHT, WRONG, REFUSED, NO_YAML, CRASHED = OUTCOMES = ("right", "wrong", "refused", "refused by yaml", "crashed")
JUDGE = Path(__file__).with_name("own_file_judge.py")


@dataclass(frozen=True)
class Result:
    file: str
    outcome: str
    why: str  # the refusal, or what is wrong
    printed: str
    seconds: int


def module_files(folders: list[Path], package: Path) -> list[Path]:
    stock = list((package / "nn" / "modules").glob("*.py"))
    blocks = {name for path in stock for name in re.findall(r"(?m)^class (\w+)", path.read_text(encoding="utf-8"))}
    defines_one = re.compile(rf"(?m)^class \w+\([^)]*\b(nn\.\w+|Module|{'|'.join(blocks)})\b")
    files = [path for folder in folders for path in sorted(folder.resolve().glob("*.py"))]
    own = [path for path in files if path.name not in {each.name for each in stock}]
    return [path for path in own if defines_one.search(path.read_text(encoding="utf-8", errors="replace"))]


def measure(file: Path, pristine: Path) -> Result:
    started, printed = time.monotonic(), list[str]()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(pristine, Path(folder, "ultralytics"))
        os.chdir(folder)
        outcome, why = attempt(file, printed)
        os.chdir(pristine)
    return Result(str(file), outcome, why, "".join(printed), round(time.monotonic() - started))


def attempt(file: Path, printed: list[str]) -> tuple[str, str]:
    """Work in the current folder, and add to `printed` what the user would see."""
    if failure := failure_of(["add", str(file), "--prefix", "My"], REFUSED, printed):
        return failure
    advice = printed[0].rpartition("Next: yoloinject ")[2].strip()
    command = shlex.split(advice.partition("\n")[0])
    if command[0] != "yaml":
        return NO_YAML, f"the next step is `{advice}`"
    if failure := failure_of(command, NO_YAML, printed):
        return failure
    (variant,) = Path().glob("*.yaml")
    request = {"file": str(file), "variant": variant.name, "command": command, "printed": "".join(printed)}
    Path("request.json").write_text(json.dumps(request))
    judge = subprocess.run([sys.executable, JUDGE, Path.cwd()], capture_output=True, text=True, errors="replace")
    if judge.returncode:
        return WRONG, f"the judge ended with status {judge.returncode}: {judge.stderr[-300:]}"
    faults = json.loads(Path("answer.json").read_bytes())
    return (WRONG, "; ".join(faults)) if faults else (RIGHT, "")


def failure_of(words: list[str], refused: str, printed: list[str]) -> tuple[str, str] | None:
    result = CliRunner().invoke(cli, words)
    printed.append(result.output)
    if not isinstance(result.exception, SystemExit | None):
        return CRASHED, repr(result.exception)
    return (refused, result.output.rpartition("Error: ")[2].strip()) if result.exit_code else None


def earlier_results(path: Path) -> dict[str, Result]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {result.file: result for result in (Result(**json.loads(line)) for line in lines)}


def summary(results: list[Result]) -> str:
    counts: dict[str, Counter[str]] = {}
    for result in results:
        counts.setdefault(Path(result.file).parent.name, Counter())[result.outcome] += 1
    counts["All"] = sum(counts.values(), Counter())
    rows = [
        [folder, count.total(), *(count[each] for each in OUTCOMES), f"{count[RIGHT] / max(count.total(), 1):.0%}"]
        for folder, count in counts.items()
    ]
    return tabulate(rows, ["Folder", "Files", *map(str.capitalize, OUTCOMES), "Share right"], "github")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="take the files whose names match")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth file")
    parser.add_argument("--start", type=int, default=0, metavar="N", help="skip the first N files")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--results",
        type=Path,
        default=Path(tempfile.gettempdir(), "own_files.jsonl"),
        help="gets a line for each file, with all that was printed (default: %(default)s)",
    )
    parser.add_argument(
        "--resume",
        nargs="*",
        choices=OUTCOMES,
        metavar="OUTCOME",
        help="keep what --results holds, or only the results with these outcomes",
    )
    return parser.parse_args()


def main() -> None:
    chosen = options()
    results = {} if chosen.resume is None else earlier_results(chosen.results)
    results = {file: each for file, each in results.items() if each.outcome in (chosen.resume or OUTCOMES)}
    os.environ["PYTHONPATH"] = str(Path(fork_server.__file__).with_name("startup"))  # so torch is imported once
    os.environ["OMP_NUM_THREADS"] = "1"
    with (
        tempfile.TemporaryDirectory() as scratch,
        fork_server.serving("timm"),
        ProcessPoolExecutor(chosen.workers) as pool,
        chosen.results.open("w" if chosen.resume is None else "a", encoding="utf-8") as log,
    ):
        pristine = copy_checkout(Path(scratch))
        compileall.compile_dir(pristine, quiet=1)
        files = module_files(chosen.folders, pristine)[chosen.start :: chosen.every]
        files = [file for file in files if re.search(chosen.only, file.name)]
        for done in as_completed(pool.submit(measure, file, pristine) for file in files if str(file) not in results):
            result = done.result()
            results[result.file] = result
            print(json.dumps(asdict(result)), file=log, flush=True)
            print(f"{Path(result.file).name}: {result.outcome}. {result.why}", file=sys.stderr, flush=True)
    measured = [results[str(file)] for file in files]
    print(summary(measured))
    sys.exit(any(each.outcome in (WRONG, CRASHED) for each in measured))


if __name__ == "__main__":
    main()
