"""Measure some models and take some training steps in one process: `two_probes.py PACKAGE FOLDER`.

Two probes would import torch twice. It reads `request.json` in the folder, and writes `answer.json`.
"""

import json
import os
import sys
from pathlib import Path

from yoloinject.probes import offline, settings, target

package, folder = map(Path, sys.argv[1:])
sys.path[0] = str(package.parent)
sys.dont_write_bytecode = True
target.enter(target.Place(package, folder, os.getppid()))
offline.block_network()
settings.use_scratch_settings(package, folder)

from yoloinject.probes import measure, verify  # noqa: E402

to_measure, to_verify = json.loads((folder / "request.json").read_bytes())
(folder / "answer.json").write_text(json.dumps([measure.main(to_measure), verify.main(to_verify)]))
os._exit(0)  # unloading torch takes most of a second
