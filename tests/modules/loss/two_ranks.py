"""Train for two steps on two ranks. The argument is the folder with the checkout and the yaml."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed


def train(rank, model, folder):
    store = (folder / "store").as_uri()
    distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=2, timeout=timedelta(minutes=3))
    torch.manual_seed(rank)
    parallel = torch.nn.parallel.DistributedDataParallel(model, find_unused_parameters=True, broadcast_buffers=False)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001)
    start = model.model[0].conv.weight.detach().clone()
    means = []
    for objects in (1 - rank, 1):  # at first, rank 1 has no foreground
        batch = {
            "img": torch.rand(2, 3, 64, 64),
            "batch_idx": torch.zeros(objects),
            "cls": torch.zeros(objects, 1),
            "bboxes": torch.tensor([[0.5, 0.5, 0.6, 0.8]])[:objects],
        }
        optimiser.zero_grad()
        parallel(batch)[0].sum().backward()
        optimiser.step()
        means.append(model.model[-1].wiou_mean[0].item())
    moved = (model.model[0].conv.weight - start).flatten().tolist()
    (folder / f"rank-{rank}.json").write_text(json.dumps({"means": means, "moved": moved}))
    distributed.destroy_process_group()


def main(folder):
    sys.path.insert(0, str(folder))
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel(str(folder / "yolo11n-wiou.yaml"), nc=2, verbose=False)
    model.args = get_cfg()
    # Forking saves importing and building twice.
    torch.multiprocessing.start_processes(train, (model, folder), nprocs=2, start_method="fork")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
