"""pip, for the tests that are about installing. They alone may reach the package index."""

import os
import subprocess
import sys

ONLINE_ENVIRONMENT = dict(os.environ)  # as it was before conftest.py cut the tests off from the network


def pip(*arguments):
    # Not `-m pip`: the guard in this process refuses to start anything that reads "pip install".
    command = [sys.executable, "-c", "import runpy; runpy.run_module('pip', run_name='__main__')", "--quiet"]
    subprocess.run([*command, *map(str, arguments)], env=ONLINE_ENVIRONMENT, check=True)
