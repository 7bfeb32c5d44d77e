"""`demo`: where it works, and the table that it ends with."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.copying import installed_package
from yoloinject.errors import Refusal
from yoloinject.model.lookup import load_model, stock_model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE, MeasuredRow, MeasureRequest
from yoloinject.tables import Table

MODULE, PLACES, SIZE = "cot", "P4,P5", 640


@dataclass(frozen=True)
class Demo:
    folder: Path
    base: str

    @property
    def variant(self) -> Path:
        return self.folder / f"{self.base}-cot-p4p5.yaml"


def new_demo(folder: Path | None, python: Path) -> Demo:
    """Make an empty folder, and choose a model that the installed release has."""
    stock = stock_model(Checkout(installed_package(python)))
    names = itertools.chain(["yoloinject-demo"], (f"yoloinject-demo-{number}" for number in itertools.count(2)))
    folder = folder or next(Path(name) for name in names if not Path(name).exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not empty", "Give the name of a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return Demo(folder.resolve(), stock.name if stock else "yolo11n")


def side_by_side(demo: Demo, python: Path) -> Table:
    checkout = Checkout(demo.folder / "ultralytics" / "ultralytics")
    configs = [load_model(checkout, name).config for name in (demo.base, str(demo.variant))]
    before, after = run_probe(MEASURE, MeasureRequest(configs=configs, size=SIZE), checkout.package, python)
    lines = [
        [str(index), *_cells(old), *_cells(new), "" if old == new else "<- changed"]
        for index, (old, new) in enumerate(zip(before, after, strict=True))
    ]
    totals = [f"{sum(layer['parameters'] for layer in model):,}" for model in (before, after)]
    lines.append(["", "total", "", totals[0], "total", "", totals[1], ""])
    headers = ["row", demo.base, "output", "parameters", demo.variant.stem, "output", "parameters", ""]
    return Table(headers, lines, right=("row", "output", "parameters"))


def _cells(layer: MeasuredRow) -> list[str]:
    return [layer["name"], "x".join(map(str, layer["shape"] or [])), f"{layer['parameters']:,}"]
