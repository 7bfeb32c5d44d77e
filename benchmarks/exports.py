"""Export YOLO11n with each catalogue entry through ultralytics, run the result, and compare it with PyTorch.

python -m benchmarks.exports [KEY ...] [--format ncnn]

A run of all the formats updates exports.json, from which benchmarks.catalogue_page takes the result.
"""

import json
import math
import os
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import torch
from tabulate import tabulate
from torch import Tensor, nn

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.subjects import scramble
from yoloinject.catalogue.entries import find_entry, keys
from yoloinject.probes.offline import block_network

RESULTS = Path(__file__).with_name("exports.json")
FORMATS = ("onnx", "ncnn", "openvino", "torchscript")
PACKAGES = ("ultralytics", "torch", "onnxruntime", "pnnx", "ncnn", "openvino")
SIZE = (96, 160)  # not square, and with odd maps at P5
ENTRIES_IN_A_MODEL = 7
ATTEMPTS = 5  # to make a model's output depend on each of its entries
TOLERANCE = 1e-3
FAULT = 1.05  # the control: an entry's output, multiplied by this, must move the model's by more than the tolerance


def module_keys() -> list[str]:
    """Whole parts have no place among the others. benchmarks.necks and benchmarks.heads export those."""
    return [key for key in keys() if find_entry(key).manifest.recommend]


def dealt_out(chosen: list[str]) -> list[list[str]]:
    """Put the entries in as few models as can hold them. Two cannot replace the same rows."""
    places = {key: find_entry(key).manifest.recommend[0].replace("P4,P5", "P5") for key in chosen}
    replacing = Counter(place for place in places.values() if place.startswith("--replace"))
    models = max([math.ceil(len(chosen) / ENTRIES_IN_A_MODEL), *replacing.values()])
    ordered = sorted(chosen, key=places.__getitem__)
    return [ordered[first::models] for first in range(models)]


def sweep(together: list[str], formats: list[str], folder: Path) -> dict[str, dict[str, float | None]]:
    """Return each entry's error in each format, or None where that failed. A model that fails is halved."""
    checkpoint = prepare(together, folder)
    errors = {name: exported_error(checkpoint, name) if checkpoint else None for name in formats}
    click.echo(f"{' '.join(together)}: {errors}", err=True)
    results = {key: dict(errors) for key in together}
    failed = [name for name, error in errors.items() if not passes(error)]
    if failed and len(together) > 1:
        for half in (together[::2], together[1::2]):
            for key, again in sweep(half, failed, folder).items():
                results[key] |= again
    return results


def passes(error: float | None) -> bool:
    return error is not None and error < TOLERANCE


def prepare(together: list[str], folder: Path) -> Path | None:
    """Save a model with each entry at its default place. Return None if it would hide a fault in one of them."""
    base = Path("yolo11n")
    for key in together:
        path = folder / f"{base.stem}-{key}.yaml"
        place = find_entry(key).manifest.recommend[0].split()
        yoloinject("yaml", "--target", folder, "--base", base, "--module", key, *place, "-o", path, "--force")
        base = path
    torch.manual_seed(0)
    front_end = import_module("ultralytics").YOLO(base)
    enliven(front_end.model)
    for _ in range(ATTEMPTS):
        hidden = [key for key in together if not effect_of_a_fault(front_end.model, key) > TOLERANCE]
        if not hidden:
            front_end.save(base.with_suffix(".pt"))
            return base.with_suffix(".pt")
        amplify(front_end.model, hidden)
    click.echo(f"{base.name} would hide a fault in {', '.join(hidden)}", err=True)
    return None


@torch.no_grad()
def enliven(model: Any) -> None:
    """Give random weights the signal of trained ones. In a fresh model it dies out, and every output is its bias."""
    scramble(model)
    for name, parameter in model.model[-1].named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 1.0
            norm.weight.mul_(0.5)  # at full scale, a deep random model magnifies rounding errors
    fit_the_norms(model)


@torch.no_grad()
def amplify(model: Any, quiet: list[str]) -> None:
    """Double the kernels of entries that add next to nothing to a shortcut, as scconv does before training."""
    for key in quiet:
        for parameter in nn.ModuleList(layers_of(model, key)).parameters():
            if parameter.ndim > 1:
                parameter.mul_(2)
    fit_the_norms(model)


def fit_the_norms(model: Any) -> None:
    model.train()(images(16))
    model.eval()


def layers_of(model: Any, key: str) -> list[nn.Module]:
    manifest = find_entry(key).manifest
    names = {row.name for row in manifest.placed} | {each.build.partition("(")[0] for each in manifest.hosting}
    return [layer for layer in model.modules() if type(layer).__name__ in names]


def images(count: int) -> Tensor:
    """Return blocks of colour, which differ from place to place at every stride."""
    coarse = torch.rand(count, 3, SIZE[0] // 8, SIZE[1] // 8, generator=torch.Generator().manual_seed(count))
    return nn.functional.interpolate(coarse, SIZE, mode="bilinear") * torch.linspace(0.2, 1, SIZE[1])


@torch.no_grad()
def effect_of_a_fault(model: Any, key: str) -> float:
    """Return how far the model's output moves when the entry's own layers give slightly wrong values."""
    expected = model(images(1))[0]
    hooks = [layer.register_forward_hook(lambda _, __, y: y * FAULT) for layer in layers_of(model, key)]
    faulty = model(images(1))[0]
    for hook in hooks:
        hook.remove()
    return difference(faulty, expected)


def difference(actual: Tensor, expected: Tensor) -> float:
    """Return the error of the class scores or of the boxes, whichever is larger, as a share of their spread."""
    parts = zip(actual.tensor_split([4], 1), expected.tensor_split([4], 1), strict=True)
    shares = [(ours - theirs).norm() / (theirs - theirs.mean(2, keepdim=True)).norm() for ours, theirs in parts]
    return float(torch.stack(shares).max())


def exported_error(checkpoint: Path, name: str) -> float | None:
    with ProcessPoolExecutor(1) as process:  # a wrong model can crash its runtime
        try:
            error = process.submit(export_and_run, checkpoint, name).result()
        except Exception as failure:
            click.echo(f"{checkpoint.name} as {name}: {failure!r}", err=True)
            return None
    return float(f"{error:.2g}") if math.isfinite(error) else None


def export_and_run(checkpoint: Path, name: str) -> float:
    block_network()
    front_end = import_module("ultralytics").YOLO(checkpoint)
    with torch.no_grad():
        expected = front_end.model.eval()(images(1))[0]
    exported = front_end.export(format=name, imgsz=SIZE, device="cpu")
    backend = import_module("ultralytics.nn.autobackend").AutoBackend(exported, device=torch.device("cpu"))
    return difference(torch.as_tensor(backend(images(1))), expected)


@click.command(help=__doc__)
@click.argument("chosen", nargs=-1, metavar="[KEY]...", type=click.Choice(module_keys()))
@click.option("--format", "formats", multiple=True, type=click.Choice(FORMATS), help="Only this format.")
def main(chosen: tuple[str, ...], formats: tuple[str, ...]) -> None:
    block_network()
    torch.set_num_threads(1)
    ordered = list(chosen or module_keys())
    results: dict[str, dict[str, float | None]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(YOLO_CONFIG_DIR=scratch, YOLO_VERBOSE="false")
        warnings.simplefilter("ignore", FutureWarning)  # torch repeats that tracing is deprecated
        yoloinject("add", *ordered, "--target", copy_checkout(Path(scratch)), "--no-verify")
        sys.path.insert(0, scratch)
        for together in dealt_out(ordered):
            results |= sweep(together, list(formats or FORMATS), Path(scratch))
    results = dict(sorted(results.items()))
    click.echo(tabulate([{"key": key, **errors} for key, errors in results.items()], "keys", missingval="fails"))
    if not formats:
        earlier = json.loads(RESULTS.read_bytes())["errors"] if chosen else {}
        record = {
            "versions": {name: version(name) for name in PACKAGES},
            "errors": dict(sorted((earlier | results).items())),
        }
        RESULTS.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    sys.exit(not all(passes(error) for errors in results.values() for error in errors.values()))


if __name__ == "__main__":
    main()
