"""Print the first batch for some seeds, before and after the cure: `python first_batches.py PACKAGE DATA CONFIG`."""

import hashlib
import json
import sys
from pathlib import Path

from yoloinject.probes import target
from yoloinject.probes.training.seeding import seed_loaders
from yoloinject.probes.training.trainers import make_trainer


def first_batch(seed, data, config):
    arguments = {"data": data, "seed": seed, "device": "cpu", "imgsz": 64, "mosaic": 0.0}
    trainer = make_trainer("tiny.yaml", config, arguments, Path("run").absolute())
    trainer.args.workers = 1  # as on a GPU; on a CPU the trainer uses none
    batch = next(iter(trainer.get_dataloader(trainer.data["train"], 8, rank=-1, mode="train")))
    # The images are served in some order, and each is augmented by the draws at its place in the batch.
    pixels = [hashlib.sha256(image.numpy().tobytes()).hexdigest() for image in batch["img"]]
    return {"order": [Path(file).name for file in batch["im_file"]], "pixels": sorted(pixels)}


if __name__ == "__main__":
    package, data, config = Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
    sys.path.insert(0, str(package.parent))
    target.enter(target.Place(package, Path(), 0))
    stock = [first_batch(seed, data, config) for seed in (0, 1)]
    seed_loaders()
    cured = [first_batch(seed, data, config) for seed in (0, 1, 2, 0)]
    Path("batches.json").write_text(json.dumps([stock, cured]), encoding="ascii")
