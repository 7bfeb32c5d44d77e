"""Inject the whole catalogue into copies of checkouts, and remove it again: `python -m benchmarks.forks DIR...`."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner, Result

from tests.support.checkouts import snapshot
from yoloinject.catalogue.entries import all_entries
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import named_package
from yoloinject.cli import cli
from yoloinject.errors import Refusal
from yoloinject.plan.adding import ensure_stock_classes


def possible_keys(package: Path) -> list[str]:
    """Leave out the entries that stand for a stock class which the fork lacks."""
    checkout, found = Checkout(package), []
    for entry in all_entries():
        with contextlib.suppress(Refusal):
            ensure_stock_classes(checkout, entry)
            found.append(entry.key)
    return found


def attempt(source: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(source, Path(scratch, source.name)))
        original = snapshot(package)

        def run(*words: str) -> Result:
            return CliRunner().invoke(cli, [*words, "--target", str(package)], catch_exceptions=False)

        lines, modules = [], [*possible_keys(package), "--prefix", "My"]  # forks bind many names
        for part, words in (("modules", modules), ("losses", ["loss"])):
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
