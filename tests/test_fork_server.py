"""A Python that the fork server runs for a test must behave as one that runs itself."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import fork_server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")

PROGRAMS = [
    "import os, sys; print(sys.argv, sys.path, os.getcwd(), dict(os.environ), __name__, sys.stdin.read(), '实验')",
    "import sys; print({'torch', 'numpy', 'ultralytics', 'yoloinject'} & set(sys.modules))",
    "import pandas; print(pandas.ours)",
    "import atexit, sys; atexit.register(print, 'last'); sys.exit('said')",
    "raise SystemExit(3)",
    "1 / 0",
    "import os; os.abort()",
    "import sys; sys.audit('socket.getaddrinfo', 'example.invalid')",
]


@pytest.fixture(autouse=True)
def _served():
    if fork_server.VARIABLE not in os.environ:
        pytest.skip("the fork server is off")


@pytest.mark.parametrize("form", ["code", "script"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_fork_prints_and_ends_as_a_real_process_does(program, form, tmp_path):
    (tmp_path / "pandas.py").write_text("ours = True")
    (tmp_path / "script.py").write_text(program, encoding="utf-8")
    words = ["-c", program, "word"] if form == "code" else ["script.py", "word"]
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONIOENCODING": "gbk"}, "input": b"typed"}
    fork, real = (
        subprocess.run([sys.executable, *flags, *words], capture_output=True, **options) for flags in ([], ["-u"])
    )
    assert (fork.returncode, fork.stdout, fork.stderr) == (real.returncode, real.stdout, real.stderr)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_fork_is_stopped_with_its_stand_in(stop):
    program = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as stand_in:
        fork = psutil.Process(int(stand_in.stdout.readline()))
        assert fork.pid != stand_in.pid
        stand_in.send_signal(stop)
    assert stand_in.returncode == -stop
    fork.wait(60)


def test_forks_draw_different_random_numbers():
    program = "import numpy, random, torch; print(numpy.random.rand(), random.random(), torch.rand(1).item())"
    first, second = (subprocess.check_output([sys.executable, "-c", program]).split() for _ in range(2))
    assert not set(first) & set(second)
