"""On PYTHONPATH during the tests: every Python that they start is cut off from the network, and starts quickly."""

import gc
import os
import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).parents[3] / "injector" / "probes" / "offline.py"))["block_network"]()
gc.set_threshold(200_000)  # collecting while torch is imported takes a third of that time

if os.environ.get("TESTS_FORK_SERVER"):
    import fork_client

    fork_client.hand_over(os.environ["TESTS_FORK_SERVER"])
