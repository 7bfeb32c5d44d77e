"""Start a probe: `python launch.py NAME REQUEST.json ANSWER.json`.

The request names the target's `package` folder. Unless it sets `online`, as training does, the target reaches
neither the network nor the user's ultralytics settings.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import types
from pathlib import Path

PACKAGE = "yoloinject_probes"


def launch(name: str, question: str, answer: str) -> None:
    # This folder becomes a package, so that its file names can hide nothing that the target imports.
    probes = types.ModuleType(PACKAGE)
    probes.__path__ = [str(Path(__file__).parent)]
    sys.modules[PACKAGE] = probes
    sys.dont_write_bytecode = True  # leave nothing behind in the checkout

    request = json.loads(Path(question).read_text(encoding="ascii"))
    sys.path[0] = str(Path(request["package"]).parent)
    target = importlib.import_module(f"{PACKAGE}.target")
    target.choose(Path(request["package"]))
    if not request.get("online"):
        importlib.import_module(f"{PACKAGE}.offline").block_network()
        settings = importlib.import_module(f"{PACKAGE}.settings")
        settings.use_scratch_settings(Path(request["package"]), Path(answer).parent)
    try:
        with target.lasting_imports():
            probe = importlib.import_module(f"{PACKAGE}.{name}")
        reply = {"result": probe.main(request)}
    except (Exception, SystemExit) as error:
        reply = {"error": target.describe(error)}
    Path(answer).write_text(json.dumps(reply), encoding="ascii")
    if not request.get("online"):
        os._exit(0)  # nothing is left to save, and unloading torch takes most of a second


if __name__ == "__main__":
    launch(*sys.argv[1:])
