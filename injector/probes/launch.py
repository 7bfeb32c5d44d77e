"""Start a probe: `python launch.py FOLDER`. It reads `request.json` there, and writes `answer.json`."""

from __future__ import annotations

import importlib
import json
import os
import sys
import types
from pathlib import Path
from typing import Any

PACKAGE = "yoloinject_probes"


def launch(folder: Path) -> None:
    # This folder becomes a package, so that its file names can hide nothing that the target imports.
    probes = types.ModuleType(PACKAGE)
    probes.__path__ = [str(Path(__file__).parent)]
    sys.modules[PACKAGE] = probes
    sys.dont_write_bytecode = True  # leave nothing behind in the checkout

    order = json.loads((folder / "request.json").read_text(encoding="ascii"))
    package = Path(order["package"])
    sys.path[0] = str(package.parent)
    target = _sibling("target")
    target.enter(target.Place(package, folder, order["owner"]))
    if order["planned"]:
        _sibling("planned_files").import_instead(order["planned"])
    if not order["online"]:
        _sibling("offline").block_network()
        _sibling("settings").use_scratch_settings(package, folder)
    try:
        with target.lasting_imports():
            probe = _sibling(order["probe"])
        reply = {"result": probe.main(order["request"])}
    except (Exception, SystemExit) as error:
        reply = {"error": target.describe(error)}
    (folder / "answer.json").write_text(json.dumps(reply), encoding="ascii")
    if not order["online"]:
        os._exit(0)  # nothing is left to save, and unloading torch takes most of a second


def _sibling(name: str) -> Any:
    return importlib.import_module(f"{PACKAGE}.{name}")


if __name__ == "__main__":
    launch(Path(sys.argv[1]))
