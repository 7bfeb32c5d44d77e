"""Keep the target away from the user's ultralytics settings, which a release resets if another one wrote them."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path


def use_scratch_settings(package: Path, scratch: Path) -> None:
    if not (package / "yolo" / "utils").is_dir():
        os.environ["YOLO_CONFIG_DIR"] = str(scratch)
        return
    # The first releases ignore that variable, or crash on it, and go by the home folder.
    os.environ.pop("YOLO_CONFIG_DIR", None)
    with contextlib.suppress(ImportError):
        import matplotlib

        matplotlib.get_cachedir()  # remembered from here on; a new font cache would take seconds
    for folder in (".config", "AppData/Roaming", "Library/Application Support"):
        (scratch / folder).mkdir(parents=True)
    Path.home = lambda: scratch  # type: ignore[method-assign]
