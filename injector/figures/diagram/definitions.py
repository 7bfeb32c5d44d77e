"""What a yaml says of each row and of the whole model, in one spelling, so that two models can be compared."""

from collections.abc import Iterator
from typing import Any

from yoloinject.console import printable
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model

# The parser passes these modules their arguments as they are written.
PLAIN_DEFAULTS: dict[str, list[Any]] = {"Concat": [1], "nn.Upsample": [None, None, "nearest"]}


def repeats_in(model: Model, row: Row) -> int:
    """Return a row's repeats at the depth of this model."""
    depth = _multipliers(model)[0]
    return max(round(row.repeats * depth), 1) if row.repeats > 1 else 1


def arguments_of(graph: Graph, row: Row) -> list[Any]:
    """Fill in the defaults and the yaml's variables. Leave out the class count, which training takes from the data."""
    config = graph.model.document.config
    values = [config.get(value, value) if isinstance(value, str) else value for value in row.values]
    if graph.kind(row) == "head":
        return values[1:] if graph.takes_classes_first(row) else values
    defaults = PLAIN_DEFAULTS.get(row.module, [])
    if graph.checkout.parser.scales_width(row.module) or graph.slot_of(row.module):
        defaults = [each.value for each in graph.parameters(row.module)]
    return [*values, *defaults[len(values) :]]


def class_count(graph: Graph) -> int | None:
    """Return None for a model without classes, such as one for depth."""
    head = graph.rows[-1]
    if "nc" in head.arguments:
        count = graph.model.config.get("nc")
    else:
        count = head.values[0] if head.values and graph.takes_classes_first(head) else None
    return count if isinstance(count, int) else None


def differences(model: Model, base: Model) -> Iterator[str]:
    """Name what differs in the whole model, and so is not marked on any row."""
    if model.document.scales and base.document.scales and model.scale != base.scale:
        yield printable(f"scale {model.scale} (was {base.scale})")
    old = _settings(base)
    for name, value in _settings(model).items():
        if value != old[name]:
            yield printable(f"{name} {value} (was {old[name]})")


def _multipliers(model: Model) -> list[float]:
    """Return the depth, the width, and the limit on the channels if there is one."""
    if model.document.scales:
        return model.document.scales[model.scale]
    return [model.document.config.get(key, 1) for key in ("depth_multiple", "width_multiple")]


def _settings(model: Model) -> dict[str, object]:
    config = model.config
    depth, width, *limit = _multipliers(model)
    activation = str(config.get("activation") or "nn.SiLU()")
    return {
        "depth": depth,
        "width": width,
        "max channels": limit[0] if limit else "unlimited",
        "activation": activation.removeprefix("torch.").removeprefix("nn.").removesuffix("()"),
        "image channels": config.get("channels") or config.get("ch") or 3,
        "reg_max": config.get("reg_max", 16),
        "end2end": bool(config.get("end2end")),
    }
