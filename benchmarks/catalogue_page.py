"""Write docs/catalogue.md from the manifests: `python -m benchmarks.catalogue_page`."""

import json
import os
import sys
import tempfile
from pathlib import Path

import click
from tabulate import tabulate

from benchmarks import exports
from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.variants import variant
from yoloinject.catalogue.entries import Entry, all_entries, keys
from yoloinject.catalogue.manifest import GROUP_TITLES
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.backbones import TIMM
from yoloinject.probes.costs import gflops
from yoloinject.probes.messages import Config
from yoloinject.probes.models import build, count_parameters
from yoloinject.probes.offline import block_network
from yoloinject.variants.make import Variant, make_variant
from yoloinject.variants.request import Request

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"
HEADERS = ("Key", "Classes", "What it does", "Default place", "Parameters", "GFLOPs")
INTRODUCTION = """\
# The catalogue

<!-- Generated from the manifests by `python -m benchmarks.catalogue_page`. -->

`yoloinject show KEY` gives a module's options, limits, differences from its paper, and its other
names. `<Block>` is each of `C2f`, `C3`, `C3k2`, `C2fCIB`, `A2C2f`, `RepC3` and, for attention, `C2PSA` that the
checkout has. No accuracy gain is claimed for any module: measure yours with [`compare`](compare.md).

The figures are what the module adds to YOLO11n at its default position, on ultralytics {version}, with 80 classes at
640×640 and before fusing. The stock model has {parameters:,} parameters and {gflops:.2f} GFLOPs. GFLOPs count
convolutions and matrix products, as [`check`](check.md) does.

The tests hold each module's maths by its [fingerprints](fingerprints.md), and [module speed](module-speed.md) gives its
time and memory. In a detection model, ultralytics gives every batch norm an `eps` of 0.001, those in these modules too.
"""
EXPORTS = """
## Exports

{table}

`python -m benchmarks.exports` puts each module in YOLO11n at its default position, several in one model. It exports the
model with ultralytics at {size[0]}×{size[1]} in fp32, runs the result on the CPU, and compares it with PyTorch.
The error is that of the boxes or of the class scores, whichever is larger, as a share of their spread. Below
{tolerance} counts as correct.

The weights are random, with batch norm statistics fitted to them. As a control, the script makes each module's output
{fault:.0%} too large in PyTorch, and requires the comparison to notice. `pytest --wide` runs every class in NCNN on
its own and in one block, with each option at both ends of its range. `check --ncnn` catches a wrong export.

Measured with {versions}.
"""


def page(package: Path) -> str:
    """Return the page's text, given a checkout that has the whole catalogue and that this process imports."""
    checkout, entries = Checkout(package), [entry for entry in all_entries() if _default_place(entry)]
    variants = [_at_default_place(checkout, entry) for entry in entries]
    configs = [variants[0].base.config, *(made.model.config for made in variants)]
    stock, *sizes = map(_size, configs)
    groups: dict[str, list[tuple[str, ...]]] = {}
    for entry, size in zip(entries, sizes, strict=True):
        manifest, added = entry.manifest, size["gflops"] - stock["gflops"]
        names = [*(row.name for row in manifest.placed), *([f"<Block>_{manifest.suffix}"] if manifest.hosting else [])]
        groups.setdefault(manifest.group, []).append(
            (
                f"`{entry.key}`",
                ", ".join(f"`{name}`" for name in names),
                manifest.summary + (f" [Paper]({manifest.link})" if manifest.link else ""),
                f"`{_default_place(entry)}`",
                f"{size['parameters'] - stock['parameters']:+,}",
                f"{added:+.3f}" if abs(added) >= 0.001 else "under 0.001",
            )
        )
    sections = [
        f"\n## {title.partition(':')[0].partition(' (')[0]}\n\n"
        f"{tabulate(groups[group], HEADERS, 'github', disable_numparse=True)}\n"
        for group, title in GROUP_TITLES.items()
        if group in groups
    ]
    return INTRODUCTION.format(version=checkout.version, **stock) + "".join(sections) + _exports()


def _size(config: Config) -> dict[str, float]:
    model = build(config)
    return {"parameters": count_parameters(model), "gflops": gflops(model, 640)}


def _exports() -> str:
    record = json.loads(exports.RESULTS.read_text(encoding="utf-8"))
    rows = []
    for name in exports.FORMATS:
        errors = {key: by_format[name] for key, by_format in record["errors"].items()}
        correct = [error for error in errors.values() if exports.passes(error)]
        wrong = [f"`{key}`" for key, error in errors.items() if not exports.passes(error)]
        largest = f"{max(correct):.0e}" if correct else ""
        rows.append((f"`{name}`", f"{len(correct)} of {len(errors)}", largest, ", ".join(wrong) or "none"))
    text = EXPORTS.format(
        table=tabulate(rows, ("Format", "Correct", "Largest error", "Wrong"), "github", disable_numparse=True),
        size=exports.SIZE,
        tolerance=exports.TOLERANCE,
        fault=exports.FAULT - 1,
        versions=", ".join(f"{name} {version}" for name, version in record["versions"].items()),
    )
    if newer := [f"`{key}`" for key in exports.module_keys() if key not in record["errors"]]:
        text += f"Not measured yet: {', '.join(newer)}.\n"
    return text


def _default_place(entry: Entry) -> str:
    """Return nothing for an entry that only serves others."""
    manifest = entry.manifest
    if manifest.group in ("neck", "head"):
        return f"--{manifest.group} {entry.key}"
    return "--backbone resnet18" if entry.key == TIMM else next(iter(manifest.recommend), "")


def _at_default_place(checkout: Checkout, entry: Entry) -> Variant:
    option, word = _default_place(entry).removeprefix("--").split()
    if option in ("replace", "insert"):
        return variant(checkout, "yolo11n", entry.key, **{option: word})
    return make_variant(checkout, Request("yolo11n", **{option: word}), Path(sys.executable))


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Write nothing, and fail if the page is out of date.")
def main(check: bool) -> None:
    block_network()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(YOLO_CONFIG_DIR=scratch, YOLO_VERBOSE="false")
        package = copy_checkout(Path(scratch))
        yoloinject("add", *keys(), "--target", package, "--no-verify")
        sys.path.insert(0, scratch)
        text = page(package)
    if not check:
        PAGE.write_text(text, encoding="utf-8")
    elif text != PAGE.read_text(encoding="utf-8"):
        sys.exit(f"{PAGE.name} is out of date. Run `python -m benchmarks.catalogue_page`.")


if __name__ == "__main__":
    main()
