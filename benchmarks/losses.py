"""Time a training step of YOLO11n with each loss against the stock loss: `python -m benchmarks.losses`.

The losses take turns on one model and one batch. Whole steps vary by more than the limit, as the row "stock again"
shows. So the verdict rests on the only part that differs: the criterion's forward and backward are timed alone, and
the time that a loss adds there is given as a share of the stock step.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from tabulate import tabulate

from yoloinject.modules.loss.options import BOX_LOSSES, CLASS_LOSSES, KEY, MODIFIERS, RUNNING_MEAN
from yoloinject.probes.offline import block_network

LIMIT = 0.03
SIZE, CLASSES, OBJECTS = 640, 80, 16  # objects in each image, about as in a mosaic of COCO
EVERY_MODIFIER = {"name": "siou"} | {name: rule.default for name, rule in MODIFIERS.items()}
CASES: dict[str, dict[str, Any]] = {
    "stock": {},
    "stock again": {},
    **{name: {"box": name} for name in BOX_LOSSES},
    **{name: {"cls": name} for name in CLASS_LOSSES},
    "focal, gamma=1.5": {"cls": {"name": "focal", "gamma": 1.5}},  # a power that is no mere square
    "siou with every modifier, and focal": {"box": EVERY_MODIFIER, "cls": "focal"},
}


def build(device: str) -> tuple[Any, dict[str, Any]]:
    """Return the model, and a criterion for each case, made as the hook in a checkout makes it."""
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    from yoloinject.modules.loss.module import use_injected_loss

    model = DetectionModel("yolo11n.yaml", nc=CLASSES, verbose=False)
    model.args = get_cfg()
    model.model[-1].register_buffer(RUNNING_MEAN, torch.ones(2))
    model.to(device).train()
    criteria = {}
    for name, losses in CASES.items():
        criteria[name] = model.init_criterion()
        if losses:
            model.yaml[KEY] = losses
            use_injected_loss(criteria[name], model)
            del model.yaml[KEY]
    return model, criteria


def random_batch(images: int, device: str) -> dict[str, torch.Tensor]:
    count = images * OBJECTS
    batch = {
        "img": torch.rand(images, 3, SIZE, SIZE),
        "batch_idx": torch.arange(images).repeat_interleave(OBJECTS).float(),
        "cls": torch.randint(CLASSES, (count, 1)).float(),
        "bboxes": torch.cat((0.2 + 0.6 * torch.rand(count, 2), 0.03 + 0.3 * torch.rand(count, 2)), 1),
    }
    return {name: tensor.to(device) for name, tensor in batch.items()}


def in_turns(work: Callable[[str], None], rounds: int, device: str) -> dict[str, float]:
    """Return each case's median seconds. The order changes every round, and a first round only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in CASES}
    for _ in range(1 + rounds):
        for name in random.sample(list(CASES), len(CASES)):
            start = time.perf_counter()
            work(name)
            if device != "cpu":
                torch.cuda.synchronize(device)
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=5, help="of whole steps; the criterion gets five times as many")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    options = parser.parse_args()
    block_network()
    random.seed(0)
    torch.manual_seed(0)
    model, criteria = build(options.device)
    batch = random_batch(options.batch, options.device)
    # At a rate of 0 the optimiser does all its work, and every case meets the same weights.
    optimiser = torch.optim.SGD(model.parameters(), lr=0.0, momentum=0.937, nesterov=True, weight_decay=0.0005)

    def step(name: str) -> None:
        criteria[name](model(batch["img"]), batch)[0].sum().backward()
        optimiser.step()
        optimiser.zero_grad()

    with torch.no_grad():
        outputs = model(batch["img"])
    leaves = [outputs[name].requires_grad_() for name in ("boxes", "scores")]

    def criterion_alone(name: str) -> None:
        torch.autograd.grad(criteria[name](outputs, batch)[0].sum(), leaves)

    steps = in_turns(step, options.rounds, options.device)
    alone = in_turns(criterion_alone, 5 * options.rounds, options.device)
    added = {name: (alone[name] - alone["stock"]) / steps["stock"] for name in CASES}
    rows = [
        (name, 1000 * steps[name], steps[name] / steps["stock"] - 1, 1000 * alone[name], added[name]) for name in CASES
    ]
    headers = ["loss", "step, ms", "against stock", "criterion, ms", "added, as a share of the step"]
    print(f"YOLO11n, {options.batch} images of {SIZE} px, {CLASSES} classes, on {options.device}")
    print(tabulate(rows, headers, floatfmt=["", ".0f", "+.1%", ".1f", "+.1%"]))
    if slow := [name for name in CASES if added[name] > LIMIT]:
        raise SystemExit(f"Over the limit of {LIMIT:.0%}: {'; '.join(slow)}")


if __name__ == "__main__":
    main()
