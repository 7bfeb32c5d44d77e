"""Time each catalogue entry against its straightforward form, and print a Markdown table.

python -m benchmarks.modules [KEY ...]
"""

import copy
import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial

import click
import torch
from tabulate import tabulate
from torch import Tensor, nn

from tests.support.subjects import build, fuse, kept_bytes, noise, parameters, straightforward, tensors
from yoloinject.catalogue.entries import find_entry, keys
from yoloinject.probes.offline import block_network

STAGES = ((64, 80), (128, 40), (256, 20))  # width and side of YOLO11n's P3, P4 and P5 at imgsz 640
BATCH = 2  # in training; inference takes one image

Input = Tensor | list[Tensor]
Forward = Callable[[Input], Tensor]


def fastest(jobs: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """Return each job's least CPU time. They take turns, so that a busy spell hits them all."""
    best = [math.inf] * len(jobs)
    rounds, deadline = 0, time.process_time() + seconds
    while rounds < 3 or time.process_time() < deadline:
        for index in sorted(range(len(jobs)), reverse=rounds % 2 == 1):
            start = time.process_time()
            jobs[index]()
            best[index] = min(best[index], time.process_time() - start)
        rounds += 1
    return best


def step(forward: Forward, x: Input, module: nn.Module, gradient: Tensor) -> None:
    torch.autograd.grad(forward(x), [*tensors(x), *module.parameters()], gradient)


def measure(key: str, stage: int, seconds: float, layout: torch.memory_format) -> list[tuple[float, float]]:
    """Return (ours, straightforward) for inference in ms, a training step in ms, and kept memory in MiB."""
    row, plain = find_entry(key).manifest.classes[0], straightforward(key)
    assert plain is not None
    # A fusion of levels always reads P3 to P5, and its level says which stage it writes.
    options = {"level": 2 - stage} if "level" in parameters(key, row) else {}
    c, side = STAGES[0 if options else stage]
    if "s" in parameters(key, row) and "down" not in find_entry(key).manifest.recommend[0]:
        options = {"c2": c, "s": 1}  # its default place is inside a block
    module = build(key, row, c, **options)
    fused = fuse(copy.deepcopy(module).eval())
    image, batch = noise(row, 1, c, side, side), noise(row, BATCH, c, side, side)
    for each in (module, fused):
        each.to(memory_format=layout)
    for tensor in (*tensors(image), *tensors(batch)):
        tensor.data = tensor.contiguous(memory_format=layout)
    with torch.no_grad():
        inference = fastest([partial(fused, image), partial(plain, fused, image)], seconds)
        gradient = torch.randn(module(batch).shape).contiguous(memory_format=layout)
    for tensor in tensors(batch):
        tensor.requires_grad_()
    forms: list[Forward] = [module, partial(plain, module)]
    training = fastest([partial(step, form, batch, module, gradient) for form in forms], 2 * seconds)
    memory = [kept_bytes(form, batch, module) for form in forms]
    return [
        (ours * unit, theirs * unit) for (ours, theirs), unit in ((inference, 1e3), (training, 1e3), (memory, 2**-20))
    ]


@click.command(help=__doc__)
@click.argument("chosen", nargs=-1, metavar="[KEY]...", type=click.Choice([*filter(straightforward, keys())]))
@click.option("--seconds", default=0.4, help="CPU time for each inference figure; a training figure gets twice that.")
@click.option("--channels-last", is_flag=True, help="Use the layout that ultralytics picks for CPU prediction.")
@click.option("--skip-p3", is_flag=True, help="Start at P4. At P3, plain self-attention needs several GB of memory.")
def main(chosen: tuple[str, ...], seconds: float, channels_last: bool, skip_p3: bool) -> None:
    block_network()
    torch.set_num_threads(1)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    rows = []
    with tempfile.TemporaryDirectory() as os.environ["YOLO_CONFIG_DIR"]:
        os.environ["YOLO_VERBOSE"] = "false"
        for key in chosen or filter(straightforward, keys()):
            stages = [measure(key, stage, seconds, layout) for stage in range(1 if skip_p3 else 0, len(STAGES))]
            rows.append([key])
            for figures in zip(*stages, strict=True):
                rows[-1] += [f"{figures[0][0]:.1f}", " / ".join(f"{theirs / ours:.2f}" for ours, theirs in figures)]
    headers = ["Entry", "Inference ms", "Gain", "Training ms", "Gain", "Kept MiB", "Gain"]
    click.echo(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
