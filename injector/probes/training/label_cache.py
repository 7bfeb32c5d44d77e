"""Make the trainer read the labels as they are now.

Most releases trust their label cache for as long as the files' sizes add up to the same number. After a class is
corrected from 0 to 2, they go on training with the 0.
"""

from __future__ import annotations

import contextlib
import hashlib
import sys
from pathlib import Path
from typing import Any, Callable

from ..target import place


def key_label_caches_by_content() -> None:
    """Call this once the trainer's class is imported, and before it loads any data."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{place().package.name}.") and "get_hash" in vars(module):
            vars(module)["get_hash"] = _with_label_text(module.get_hash)


def _with_label_text(get_hash: Callable[[Any], object]) -> Callable[[Any], str]:
    def key(paths: Any) -> str:
        content = hashlib.sha256(str(get_hash(paths)).encode())
        for path in paths:
            if str(path).endswith(".txt"):
                with contextlib.suppress(OSError):  # a background image has no label file
                    content.update(Path(path).read_bytes() + b"\0")
        return content.hexdigest()

    return key
