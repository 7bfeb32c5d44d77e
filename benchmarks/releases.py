"""Try every tenth ultralytics release as the tests try ten: `python -m benchmarks.releases [VERSION...]`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.releases import try_release


def every_tenth() -> list[str]:
    command = [sys.executable, "-m", "pip", "index", "versions", "ultralytics"]
    listing = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    numbers = sorted({tuple(map(int, found)) for found in re.findall(r"\b(8)\.(\d+)\.(\d+)\b", listing)})
    return [".".join(map(str, number)) for number in dict.fromkeys([*numbers[::10], numbers[-1]])]


def main() -> None:
    versions, failures = sys.argv[1:] or every_tenth(), 0
    for version in versions:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                try_release(version, Path(scratch), verify=True)
                verdict = "ok"
            except Exception as error:
                verdict, failures = f"FAILED {type(error).__name__}: {error}", failures + 1
        print(f"{version:<8} {verdict}", flush=True)
    print(f"{len(versions) - failures} of {len(versions)} releases pass")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
