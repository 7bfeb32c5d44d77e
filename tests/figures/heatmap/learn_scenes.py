"""Write scenes.npz, in about half a minute on one core: `python -m tests.figures.heatmap.learn_scenes`."""

import numpy as np
import torch

from tests.figures.heatmap.scenes import SIZE, WEIGHTS, config, scene
from yoloinject.probes.offline import block_network

STEPS, BATCH = 500, 8
FIRST_SEED = 1000  # the tests take the scenes below it


def batch_of(seeds):
    images, boxes = zip(*map(scene, seeds), strict=True)
    corners = torch.tensor(boxes).view(-1, 4) / SIZE
    return {
        "img": torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255,
        "cls": torch.tensor([[0.0], [1.0]]).repeat(len(seeds), 1),
        "bboxes": torch.cat([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]], dim=1),
        "batch_idx": torch.arange(len(seeds)).repeat_interleave(2).float(),
    }


def main():
    block_network()
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    model = DetectionModel(config(), verbose=False).train()
    model.args = get_cfg()
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEPS)
    for first in range(FIRST_SEED, FIRST_SEED + STEPS * BATCH, BATCH):
        optimizer.zero_grad()
        model.loss(batch_of(range(first, first + BATCH)))[0].sum().backward()
        optimizer.step()
        schedule.step()
    np.savez_compressed(WEIGHTS, **{name: tensor.half().numpy() for name, tensor in model.state_dict().items()})


if __name__ == "__main__":
    main()
