"""Import torch once for all the Pythons that the tests start, and not once in each.

A new Python runs `startup/sitecustomize.py`, which sends its program, folder, variables and streams here. A fork of
this process runs the program. The new Python stands in for the fork: it passes signals on, ends as the fork ends, and
takes the fork with it when it is killed. Neither ultralytics nor yoloinject is ever imported ahead.
"""

import atexit
import builtins
import gc
import importlib
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import warnings
import weakref
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

import psutil

VARIABLE = "TESTS_FORK_SERVER"
# None of these may start a thread, as polars and the export runtimes do: a fork would lack it.
IMPORTED_AHEAD = [
    *("numpy", "torch", "torch.onnx", "torchvision", "cv2", "matplotlib.pyplot", "requests", "onnx"),
    *("pandas", "scipy.signal", "seaborn", "pkg_resources", "IPython", "torch.utils.tensorboard"),  # for old releases
]


@contextmanager
def serving(*also_ahead):
    """Serve the Pythons that this process starts, until the block ends. Only Linux has what that takes."""
    os.environ.pop(VARIABLE, None)
    if not _has_process_descriptors() or os.environ.get("YOLOINJECT_TEST_NO_FORKS"):
        yield
        return
    with (
        tempfile.TemporaryDirectory(prefix="forks-") as folder,
        subprocess.Popen(
            [sys.executable, __file__, folder, *also_ahead], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as server,
    ):
        assert server.stdout.readline() == b"listening\n"
        os.environ[VARIABLE] = folder
        try:
            yield
        finally:
            server.terminate()


def at_work(process):
    """Return the psutil process that runs the program of this one, which may be only a stand-in."""
    server = [__file__, os.environ.get(VARIABLE)]
    for other in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if other.cmdline()[1:] == server and Path(f"/proc/{other.pid}/fd/1").samefile(f"/proc/{process.pid}/fd/1"):
                return other
    return process


def _has_process_descriptors():
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (AttributeError, OSError):
        return False
    return True


def serve(folder):
    """Fork for each request. It is the forks that return, each with its request and its streams."""
    from fork_client import address

    listener = socket.create_server(address(folder), family=socket.AF_UNIX)
    events = selectors.PollSelector()
    events.register(listener, selectors.EVENT_READ)
    events.register(sys.stdin, selectors.EVENT_READ)
    print("listening", flush=True)
    forks = {}  # the process descriptor of each, with its id and its connection
    while True:
        key, _ = events.select()[0]
        if key.fileobj is sys.stdin:  # the tests were killed
            for pid, _ in forks.values():
                os.kill(pid, signal.SIGKILL)
            os._exit(0)
        elif key.fileobj is listener:
            _import_ahead()  # only now, since many tests start no Python
            connection, _ = listener.accept()
            _, streams, _, _ = socket.recv_fds(connection, 1, 3)
            with connection.makefile() as lines:
                request = lines.readline()
            pid = os.fork()
            if pid == 0:
                for descriptor, (_, other) in forks.items():
                    os.close(descriptor)
                    other.close()
                listener.close()
                connection.close()
                return request, streams
            for stream in streams:
                os.close(stream)
            descriptor = os.pidfd_open(pid)
            forks[descriptor] = pid, connection
            events.register(descriptor, selectors.EVENT_READ)
            events.register(connection, selectors.EVENT_READ, pid)
            _reply(connection, pid)
        elif key.fd in forks:  # it has ended
            pid, connection = forks.pop(key.fd)
            _reply(connection, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            events.unregister(key.fd)
            with suppress(KeyError):
                events.unregister(connection)
            os.close(key.fd)
            connection.close()
        else:  # a stand-in was killed
            events.unregister(key.fileobj)
            os.kill(key.data, signal.SIGKILL)


def _reply(connection, number):
    with suppress(ConnectionError):
        connection.sendall(b"%d\n" % number)


def _import_ahead():
    if "torch" in sys.modules:
        return
    gc.disable()
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")
    for name in IMPORTED_AHEAD:
        importlib.import_module(name)
    # At exit torch would unregister each of its operators, and print statistics: a second in every fork.
    atexit.unregister(sys.modules["torch._dynamo.utils"].dump_compile_times)
    for finalizer in list(weakref.finalize._registry):
        finalizer.atexit = False
    gc.freeze()
    gc.enable()


class HeldBack:
    """Keep what was imported ahead out of `sys.modules` until the program imports it, and would find the same file."""

    def __init__(self):
        self.packages = {name.partition(".")[0]: {} for name in IMPORTED_AHEAD}
        for name in list(sys.modules):
            if (package := name.partition(".")[0]) in self.packages:
                self.packages[package][name] = sys.modules.pop(name)

    def find_spec(self, name, path=None, target=None):
        held = self.packages.get(name, {}).get(name)
        spec = held and PathFinder.find_spec(name)
        if not spec or spec.origin != held.__file__:
            return None
        spec.loader = self
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules.update(self.packages[module.__name__])


def become(request, streams):
    """Make this fork what the stand-in is."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["variables"])
    for number, (name, encoding, errors) in enumerate(request["streams"]):
        stream = open(number, "w" if number else "r", 1, encoding, errors, closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    sys.path[:], sys.executable = request["path"], request["executable"]
    sys.dont_write_bytecode = request["dont_write_bytecode"]
    sys.path_importer_cache.pop("", None)
    tempfile.tempdir = None
    sys.modules["numpy"].random.seed()
    sys.modules["torch"].default_generator.seed()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), HeldBack())


def run(program):
    """Run `SCRIPT ...` or `-c CODE ...` as Python would, and return the exit status."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__builtins__ = builtins
    try:
        if program[0] == "-c":
            sys.argv, source, name = ["-c", *program[2:]], program[1], "<string>"
            sys.path.insert(0, "")
        else:
            script = Path(program[0]).absolute()
            sys.argv, source, name = program, script.read_bytes(), str(script)
            sys.path.insert(0, str(script.resolve().parent))
            main.__file__ = name
        exec(compile(source, name, "exec"), vars(main))
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        return 1
    return 0


def end(status):
    """End as Python does, but without unloading torch, which takes most of a second."""
    threading._shutdown()
    atexit._run_exitfuncs()
    vars(sys.modules["__main__"]).clear()  # closes the program's files
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    server = sys.modules["__main__"]  # the program takes its place there
    del sys.path[0]  # this folder's packaging.py would hide the real one
    IMPORTED_AHEAD += sys.argv[2:]
    line, streams = serve(sys.argv[1])
    if not line.endswith("\n"):  # the stand-in was killed while it asked
        os._exit(1)
    request = json.loads(line)
    become(request, streams)
    end(run(request["program"]))
