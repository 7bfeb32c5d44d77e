"""Time the Timm wrapper against timm's own forward pass: `python -m benchmarks.backbones [NAME]...`.

Whole passes vary by more than the limit. So the wrapper's own work is timed alone, around a stand-in that hands back
timm's maps at once, and is given as a share of timm's pass. Both are the least CPU time of several turns.
"""

import argparse
import time
from collections.abc import Callable

import torch
from tabulate import tabulate

from yoloinject.modules.timm.module import Timm
from yoloinject.probes.offline import block_network

LIMIT = 0.03
# The fastest of the common models, those with the most layers, and one whose maps must be turned.
NAMES = ("mobilenetv3_small_100", "starnet_s050", "ghostnetv2_100", "resnet18", "swin_tiny_patch4_window7_224")


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@torch.no_grad()
def timed(name: str, size: int, turns: int) -> tuple[float, float]:
    """Return the seconds of timm's pass, and of what the wrapper adds."""
    any_size = {"strict_img_size": False} if name.startswith("swin") else {}
    wrapper = Timm(3, None, {"name": name, "strides": [8, 16, 32], **any_size}).eval()
    image, theirs = torch.rand(1, 3, size, size), wrapper.body.forward
    maps = theirs(image)
    wrapper.body.forward = lambda _: maps
    times = [(seconds(lambda: theirs(image)), seconds(lambda: wrapper(image))) for _ in range(turns)]
    own, added = map(min, zip(*times, strict=True))
    return own, added


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--imgsz", type=int, default=640)
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    block_network()
    torch.set_num_threads(1)
    results = {name: timed(name, options.imgsz, options.turns) for name in options.names}
    rows = [(name, 1000 * own, 1000 * added, added / own) for name, (own, added) in results.items()]
    print(tabulate(rows, ("model", "timm, ms", "wrapper, ms", "share"), floatfmt=("", ".1f", ".2f", ".2%")))
    if slow := [name for name, *_, share in rows if share > LIMIT]:
        raise SystemExit(f"The wrapper adds more than {LIMIT:.0%} to {', '.join(slow)}.")


if __name__ == "__main__":
    main()
