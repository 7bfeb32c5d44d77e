"""The trial that a real release must pass, in the tests and in benchmarks/releases.py."""

from pathlib import Path

from tests.support.checkouts import copy_checkout, release, snapshot
from tests.support.cli import yoloinject
from tests.support.variants import build_and_step, differences, variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.file_names import Loader

# One module of each way of being wired: in hosts, as a layer, as a twin of Conv, as an upsampler, as a fusion.
POLICIES = {
    "cot+sa": {"replace": "P4,P5,neck:P3", "reduction": 8},
    "spd+dysample+bifpn": {"replace": "down,up,concat"},
}
KEYS = ("cot", "sa", "cbam", "spd", "dysample", "bifpn", "wiou")


def try_release(version, folder, *, verify):
    """Inject, compare variants with the release's own stock models at scales n and m, and remove again."""
    package = copy_checkout(folder, version)
    original = snapshot(package)
    added = yoloinject("add", *KEYS, "--target", package, *([] if verify else ["--no-verify"]))
    assert not verify or "verified  " in added.stderr, added.stderr

    checkout = Checkout(package)
    files = {path.name for path in Loader(checkout).yamls}
    family = "yolo11" if "yolo11.yaml" in files else "yolov8"
    # One release ships no models, so it is given its neighbour's by path.
    home = Path() if files & {"yolov8.yaml", "yolov8n.yaml"} else release("8.0.178") / "cfg" / "models" / "v8"
    variants = [
        variant(checkout, str(home / f"{family}{scale}"), modules, **policy)
        for scale in "nm"
        for modules, policy in POLICIES.items()
    ]
    built, step_faults = build_and_step(checkout, variants, str(home / f"{family}n"))
    assert step_faults == []
    for made, (layers, stock) in zip(variants, built, strict=True):
        assert not differences(made, layers, stock)

    yoloinject("remove", "--all", "--target", package)
    assert snapshot(package) == original
