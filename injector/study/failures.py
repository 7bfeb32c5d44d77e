"""What to do about a run that failed."""

import re

DIVERGED, CHANGED = "Diverged", "Changed"  # the names of the probe's exceptions
CURES = {
    f"^{DIVERGED}": "Try amp=False, or optimizer=SGD with a lower lr0, for all models in a new study.",
    f"^{CHANGED}": "Put it back as it was (on Ray: give each worker the same data set), and run the command again.",
    "(?i)out of memory|MemoryError|can't allocate|ALLOC_FAILED": "Free the device and run the command again, "
    "or lower batch or imgsz for all models in a new study.",
    "ended with status -9": "It was killed, most often for lack of RAM. Lower workers and run the command again.",
    r"DataLoader worker \(pid|paging file": "Lower workers and run the command again.",
    "^the Ray worker": "Check the cluster's nodes and their memory, and run the command again.",
    "Dataset .* error|FileNotFoundError": "Check that the data set is at its path (on Ray: on each worker), "
    "and run the command again.",
    "'numpy' has no attribute": "This ultralytics is older than its numpy. Install an older numpy, and run it again.",
    "No module named": "Install it in the Python that trains, and run the command again.",
}


def cure(error: str) -> str:
    matching = (advice for pattern, advice in CURES.items() if re.search(pattern, error))
    return next(matching, "Read its log.txt, fix the cause, and run the command again.")


def is_final(error: str) -> bool:
    """Divergence is the seed's outcome. To retry until it passed would hide that the model is unstable."""
    return error.startswith(DIVERGED)
