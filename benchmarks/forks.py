"""Inject the whole catalogue into copies of checkouts, and remove it again: `python -m benchmarks.forks DIR...`."""

import shutil
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner, Result

from tests.support.checkouts import snapshot
from yoloinject.catalogue.entries import keys
from yoloinject.checkout.locate import named_package
from yoloinject.cli import cli


def attempt(source: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(source, Path(scratch, source.name)))
        original = snapshot(package)

        def run(*words: str) -> Result:
            return CliRunner().invoke(cli, [*words, "--target", str(package)], catch_exceptions=False)

        lines = []
        for part, words in (("modules", [*keys(), "--prefix", "My"]), ("losses", ["loss"])):  # forks bind many names
            added = run("add", *words)
            proof = (line.strip() for line in added.stderr.splitlines() if "verified" in line)
            lines.append(f"{part}: {added.stderr.strip() if added.exit_code else next(proof)}")
        lines.append("NOT WIRED" if run("status").exit_code else "wired")
        run("remove", "--all")
        lines.append("restored" if snapshot(package) == original else "NOT RESTORED")
        return "".join(f"\n  {line}" for line in lines)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        print(f"{Path(folder).name}: {attempt(named_package(Path(folder)))}", flush=True)
