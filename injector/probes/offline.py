"""Cut this process off from the network. Old ultralytics releases connect to public hosts on import."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}
FETCHERS = re.compile(r"\b(pip3?(\.exe)?\W+install|curl|wget|git\W+(fetch|clone|pull))\b")


def block_network() -> None:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", HF_HUB_OFFLINE="1", no_proxy="*", NO_PROXY="*")
    sys.addaudithook(_refuse_outside)  # unlike a patched socket module, a hook cannot be imported around


def _refuse_outside(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        outside = isinstance(arguments[1], tuple) and arguments[1][0] not in LOOPBACK
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        outside = arguments[0] not in LOOPBACK
    elif event in ("subprocess.Popen", "os.system"):
        outside = bool(FETCHERS.search(str(arguments[:2])))
    else:
        return
    if outside:
        raise OSError("yoloinject blocks the network while it builds models")
