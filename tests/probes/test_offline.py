import subprocess
import sys

import pytest

from yoloinject.probes import offline


# The events are raised by hand, so that nothing is ever sent.
@pytest.mark.parametrize(
    ("event", "blocked"),
    [
        ("'socket.connect', None, ('outside.invalid', 53)", True),
        ("'socket.getaddrinfo', 'outside.invalid', 443", True),
        ("'subprocess.Popen', 'pip', ['pip', 'install', 'thing']", True),
        ("'socket.connect', None, ('127.0.0.1', 53)", False),
        ("'subprocess.Popen', 'git', ['git', 'status']", False),
    ],
)
def test_only_the_outside_is_blocked(event, blocked):
    script = f"import runpy, sys; runpy.run_path(sys.argv[1])['block_network'](); sys.audit({event})"
    result = subprocess.run([sys.executable, "-I", "-", offline.__file__], input=script, capture_output=True, text=True)
    assert ("blocks the network" in result.stderr) == blocked == bool(result.returncode)
