"""What can be known of a checkpoint without loading it: the modules that it needs, and the rows at a position."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import nearby_package
from yoloinject.checkout.records import STEM
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.handover.pickles import Contents, Instance, items_of, read_checkpoint
from yoloinject.handover.stored_yaml import stored_model
from yoloinject.model.graph import Graph
from yoloinject.probes.messages.heatmap import HeatModel
from yoloinject.variants.policy import Place, parse_policy, select
from yoloinject.weights.file_names import ensure_checkpoint_exists

TRAINED = "Give a checkpoint that ultralytics saved, such as runs/detect/train/weights/best.pt."


def parse_layers(words: Sequence[str]) -> list[Place]:
    try:
        return parse_policy(words, ())
    except Refusal as refusal:
        if "--replace" not in str(refusal):
            raise
        cause = f"--layer {','.join(words)!r} is not a position"
        raise Refusal(cause, "Write it like P4, neck:P3, SPPF or 9. See `yoloinject layers`.") from None


def heat_model(checkout: Checkout, python: Path, path: Path, layers: Sequence[Place]) -> HeatModel:
    """Refuse a file that cannot be loaded in this checkout, and find this model's own rows for `layers`."""
    contents = _read(checkout, python, path)
    files = {name.module.rpartition(".")[2] for name in contents.names}
    keys = {file.removeprefix(STEM) for file in files if file.startswith(STEM)}
    if missing := sorted(keys - checkout.records.keys()):
        cause = f"{shown(path)} needs {', '.join(missing)}, which {shown(checkout.package)} does not have"
        raise Refusal(cause, f"Run `{add_command(checkout, path)}` first.")
    config = _config(contents)
    if not config:
        raise Refusal(f"{shown(path)} holds no ultralytics model", TRAINED)
    rows = _rows(Graph(checkout, stored_model(shown(path), path, config), python), layers) if layers else None
    return HeatModel(checkpoint=str(path.absolute()), rows=rows)


def add_command(checkout: Checkout, path: Path) -> str:
    target = () if nearby_package() == checkout.package else ("--target", shown(checkout.package))
    return command_line("yoloinject", "add", shown(path), *target)


def _read(checkout: Checkout, python: Path, path: Path) -> Contents:
    if path.suffix.lower() != ".pt":
        raise Refusal(f"{shown(path)} is not a .pt file, and a heatmap needs trained weights", TRAINED)
    ensure_checkpoint_exists(checkout, path, python, TRAINED)
    try:
        return read_checkpoint(path)
    except Refusal as refusal:
        raise Refusal(refusal.cause, "Copy or download it again.") from refusal


def _config(contents: Contents) -> dict[str, Any]:
    """Return the yaml of the model that ultralytics would take."""
    stored = items_of(contents.root)
    model = stored.get("ema") or stored.get("model")
    student = items_of(_attributes(model).get("_modules")).get("student_model")
    return items_of(_attributes(student or model).get("yaml"))


def _attributes(value: object) -> dict[str, Any]:
    return items_of(value.state) if isinstance(value, Instance) else {}


def _rows(graph: Graph, layers: Sequence[Place]) -> list[int] | None:
    """The head gives no feature map, so its position means its inputs."""
    rows = [row for place in layers for row in select(graph, place)]
    if all(row is graph.rows[-1] for row in rows):
        return None
    return sorted({index for row in rows for index in (row.inputs if row is graph.rows[-1] else [row.index])})
