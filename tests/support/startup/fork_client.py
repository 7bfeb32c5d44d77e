"""Let the fork server run this process's program, while this process stands in for it. See ../fork_server.py."""

import json
import os
import signal
import socket
import sys
import zlib
from pathlib import Path


def address(folder):
    """Return the server's socket. Its name sums up all that a fork cannot change, so only a like process finds it."""
    fixed = [
        sys.prefix,
        sys.flags.optimize,
        sys.flags.utf8_mode,
        sys.getfilesystemencoding(),
        [os.environ.get(name) for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONHASHSEED", "LC_ALL", "LANG")],
        [Path("/proc/self/ns", kind).readlink() for kind in ("mnt", "net", "pid", "user")],
        os.getuid(),
    ]
    return f"{folder}/{zlib.crc32(repr(fixed).encode())}"


def hand_over(folder):
    """End as the fork ends, or return if this process has to run its program itself."""
    program = _program()
    has_only_standard_streams = len(list(Path("/proc/self/fd").iterdir())) == 4  # one is the listing's own
    if not (program and has_only_standard_streams and Path(address(folder)).exists()):
        return
    streams = {"stdin": sys.stdin, "stdout": sys.stdout, "stderr": sys.stderr}
    request = {
        "program": program,
        "folder": str(Path.cwd()),
        "variables": dict(os.environ),
        "path": sys.path,
        "executable": sys.executable,
        "dont_write_bytecode": sys.dont_write_bytecode,
        "streams": [[name, stream.encoding, stream.errors] for name, stream in streams.items()],
    }
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address(folder))
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps(request).encode() + b"\n")
        replies = server.makefile()
        fork = int(replies.readline())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: os.kill(fork, number))
        status = int(replies.readline())
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


def _program():
    """Return the words of `python SCRIPT ...` or `python -c CODE ...`. Any other form is left alone."""
    words = getattr(sys, "orig_argv", [])[1:]
    if words[:1] == ["-B"]:
        del words[0]
    if any("importlib.util" in word or "importlib.metadata" in word for word in words):
        return None  # it only asks where a package is, which takes less time than a fork
    return words if words and (words[0] == "-c" or words[0].endswith(".py")) else None
