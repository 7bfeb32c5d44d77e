"""Write docs/catalogue.md from the manifests: `python -m benchmarks.catalogue_page`."""

import tempfile
from pathlib import Path

from tabulate import tabulate

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.variants import PYTHON, variant
from yoloinject.catalogue.entries import Entry, all_entries, keys
from yoloinject.catalogue.manifest import GROUP_TITLES
from yoloinject.checkout.checkout import Checkout
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages import Probe
from yoloinject.variants.make import Variant

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"
HEADERS = ("Key", "Classes", "What it does", "Default place", "Parameters", "GFLOPs")
INTRODUCTION = """\
# The catalogue

<!-- Generated from the manifests by `python -m benchmarks.catalogue_page`. -->

`yoloinject show KEY` gives a module's options, limits, departures from its paper, and the names that it goes by
elsewhere. `<Host>` is each of `C2f`, `C3`, `C3k2`, `C2fCIB`, `A2C2f`, `RepC3` and, for attention, `C2PSA` that the
checkout has. No accuracy gain is claimed for any module: measure yours with [`compare`](compare.md).

The figures are what the module adds to YOLO11n at its default place, on ultralytics {version}, with 80 classes at
640×640 and before fusing. The stock model has {parameters:,} parameters and {gflops:.2f} GFLOPs. GFLOPs count
convolutions and matrix products, as [`check`](check.md) does.
"""


def page(package: Path) -> str:
    """Return the page's text, given a checkout that has the whole catalogue."""
    checkout, entries = Checkout(package), all_entries()
    variants = [_at_default_place(checkout, entry) for entry in entries]
    configs = [variants[0].base.config, *(made.model.config for made in variants)]
    stock, *sizes = run_probe(Probe("sizes"), {"configs": configs, "size": 640}, package, PYTHON)
    groups: dict[str, list[tuple[str, ...]]] = {}
    for entry, size in zip(entries, sizes, strict=True):
        manifest, added = entry.manifest, size["gflops"] - stock["gflops"]
        names = [*(row.name for row in manifest.classes), *([f"<Host>_{manifest.suffix}"] if manifest.hosting else [])]
        groups.setdefault(manifest.group, []).append(
            (
                f"`{entry.key}`",
                ", ".join(f"`{name}`" for name in names),
                manifest.summary + (f" [Paper]({manifest.link})" if manifest.link else ""),
                f"`{manifest.recommend[0]}`",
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
    return INTRODUCTION.format(version=checkout.version, **stock) + "".join(sections)


def _at_default_place(checkout: Checkout, entry: Entry) -> Variant:
    option, places = entry.manifest.recommend[0].split()
    return variant(checkout, "yolo11n", entry.key, **{option.removeprefix("--"): places})


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        package = copy_checkout(Path(scratch))
        yoloinject("add", *keys(), "--target", package, "--no-verify")
        PAGE.write_text(page(package), encoding="utf-8")


if __name__ == "__main__":
    main()
