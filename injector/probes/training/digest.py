"""The hash that studies store. The tool uses it too, so this file imports only the standard library."""

from __future__ import annotations

import hashlib
from typing import Iterable


def digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
