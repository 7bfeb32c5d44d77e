"""On PYTHONPATH during the tests, so that every Python they start is cut off from the network."""

import gc
import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).parents[3] / "injector" / "probes" / "offline.py"))["block_network"]()
gc.set_threshold(200_000)  # collecting while torch is imported takes a third of that time
