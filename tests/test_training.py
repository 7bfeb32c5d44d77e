"""The main job, end to end, as a user does it."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.cli import yoloinject

RELOAD = """
import sys
from ultralytics import YOLO
model = YOLO(sys.argv[1])
boxes = model.predict(sys.argv[2], imgsz=64, conf=0)[0].boxes
print([type(model.model.model[row]).__name__ for row in (4, 6, 8)], len(boxes) > 0)
"""
DISTRIBUTED = """
import sys, torch
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel

rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", init_method=sys.argv[2], rank=rank, world_size=2)
torch.manual_seed(rank)
model = DetectionModel(sys.argv[3], verbose=False)
model.args = get_cfg()
wrapped = torch.nn.parallel.DistributedDataParallel(model)  # by default, an unused parameter fails the second step
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
start = torch.nn.utils.parameters_to_vector(model.parameters()).clone()
for _ in range(2):
    boxes = torch.tensor([[0.5, 0.5, 0.9, 0.9], [0.3, 0.3, 0.2, 0.2]])
    batch = {"img": torch.rand(2, 3, 64, 64), "batch_idx": torch.arange(2.0), "cls": torch.zeros(2, 1), "bboxes": boxes}
    optimiser.zero_grad()
    wrapped(batch)[0].sum().backward()
    optimiser.step()
end = torch.nn.utils.parameters_to_vector(model.parameters())
assert end.isfinite().all() and not torch.equal(start, end)
print(end.double().sum().item())
torch.distributed.destroy_process_group()
"""


def behind_run(*words):
    return [sys.executable, "-m", "yoloinject", "run", *map(str, words)]


@pytest.mark.usefixtures("no_forks")
@pytest.mark.wide
def test_the_printed_command_trains_and_the_checkpoint_loads_in_a_new_process(checkout, dataset, tmp_path):
    yoloinject("add", "cot", "--target", "./ultralytics", "--no-verify")
    printed = shlex.split(yoloinject("yaml", "--base", "yolo11n", "--replace", "P4,P5").stderr.splitlines()[-1])
    assert printed[:4] == ["yoloinject", "run", "yolo", "train"] and printed[-1].startswith("data=")
    settings = ["epochs=1", "imgsz=64", "batch=4", "workers=0", "plots=False", "device=cpu", f"project={tmp_path}"]
    subprocess.run(behind_run(*printed[2:-1], f"data={dataset}", *settings), check=True)

    image = dataset.parent / "images" / "val" / "0.png"
    # With the restricted loader, which takes classes only from direct children of nn.modules.
    restricted = {**os.environ, "ULTRALYTICS_SAFE_LOAD": "true"}
    command = behind_run("python", "-c", RELOAD, tmp_path / "train" / "weights" / "last.pt", image)
    result = subprocess.run(command, env=restricted, capture_output=True, encoding="utf-8", check=True)
    assert result.stdout.splitlines()[-1] == "['C3k2', 'C3k2_CoT', 'C3k2_CoT'] True"


def test_a_variant_trains_under_distributed_data_parallel(stocked, tmp_path):
    path = tmp_path / "mixed.yaml"
    yoloinject(
        "yaml",
        "--base",
        "yolo11n",
        "--module",
        "cot+cra+sk+odconv+dysample+bifpn+asff",
        "-o",
        path,
        "--target",
        stocked,
    )
    loopback = {"linux": "lo", "darwin": "lo0"}.get(sys.platform)
    environment = {**os.environ, **({"GLOO_SOCKET_IFNAME": loopback} if loopback else {})}
    store = (tmp_path / "store").as_uri()
    commands = [behind_run("--target", stocked, "python", "-c", DISTRIBUTED, rank, store, path) for rank in (0, 1)]
    ranks = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8") for command in commands
    ]
    sums = [rank.communicate(timeout=300)[0].splitlines()[-1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert sums[0] == sums[1]  # though they saw different images
