"""Make the seed reach the data loader.

Most releases give the loader a generator with a constant seed. It decides the order of the images and seeds the
workers that augment them, so runs with different seeds would see the same batches, and their spread would be too small.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.utils.data import DataLoader

# With ultralytics' own constant, a run equals `yolo train seed=N` on the releases that have no such fault.
OFFSET = 6148914691236517204


def seed_loaders() -> None:
    """From now on, tie each new loader's generator to the seed that the trainer gave torch."""
    initialise = DataLoader.__init__

    # Afterwards would be too late: ultralytics' loader starts its workers as it is made.
    def seeded(self: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("generator") is not None:
            kwargs["generator"].manual_seed(OFFSET + torch.initial_seed())
        initialise(self, *args, **kwargs)

    DataLoader.__init__ = seeded  # type: ignore[method-assign]
