"""Build the stock model, run single rows through the target's own parser, and take training steps."""

from __future__ import annotations

from typing import Any

import torch

from .measure import measure
from .messages import Config
from .messages.verify import TRIAL_WIDTH, Observed, Stepped, Tried, VerifyAnswer, VerifyRequest, YamlRow
from .models import build, count_parameters, input_channels
from .target import describe, load
from .tensors import tensors_in

SCALES = ("n", "m")  # on either side of the parser's scale rules
STEP_SIZE = (128, 192)  # so that a P6 model still has a map for its batch norms
STOCK_SIZE = 64  # the least that every stock stride divides


def main(request: VerifyRequest) -> VerifyAnswer:
    tasks = load("nn.tasks")  # if this fails, there is no answer at all
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)  # the models are tiny, and a second probe has the other core
    stock, stock_error = None, None
    if request["stock"]:
        try:
            stock = measure(request["stock"], STOCK_SIZE)
        except Exception as error:
            stock_error = describe(error)
    # A fork may require keys, or a fourth value in each scale.
    template = {"nc": 3, "depth_multiple": 1.0, "width_multiple": 0.25, **(request["stock"] or {})}
    rows = [_try(tried, template) for tried in request["rows"]]
    steps = [_step(config) for config in request["steps"]]
    known = {name: getattr(tasks, name) for name in request["names"] if hasattr(tasks, name)}
    homes = {name: str(getattr(value, "__module__", "")) for name, value in known.items()}
    return {"stock": stock, "stock_error": stock_error, "homes": homes, "rows": rows, "steps": steps}


def _step(config: Config) -> Stepped:
    from .trials.trainer import loss_and_terms

    try:
        torch.manual_seed(0)
        model = build(config).train()
        with torch.enable_grad():
            loss, terms = loss_and_terms(model, config, torch.rand(1, input_channels(config), *STEP_SIZE))
            torch.autograd.backward(loss)
        return {"terms": terms, "error": None if loss.isfinite() else f"the loss is {loss.item()}"}
    except Exception as error:
        return {"terms": [], "error": describe(error)}


def _try(rows: list[YamlRow], template: Config) -> Tried:
    known = template.get("scales") or {}
    scales = [scale for scale in SCALES if scale in known] or [next(iter(known), "")]
    try:
        return {"observed": [_observe(rows, {**template, "scale": scale}) for scale in scales], "error": None}
    except Exception as error:
        return {"observed": [], "error": describe(error)}


def _observe(rows: list[YamlRow], template: Config) -> Observed:
    """Build a small detector around some rows. Report the first one's arguments, and the last one's output."""
    row = rows[0]
    width = max([TRIAL_WIDTH, *(first for first in row[3][:1] if isinstance(first, int))])
    stem = [[-1, 1, "Conv", [32, 5, 4]], [-1, 1, "Conv", [TRIAL_WIDTH, 3, 2]], [-1, 1, "Conv", [width, 3, 2]]]
    tasks = load("nn.tasks")
    block = getattr(tasks, row[2])
    is_head = issubclass(block, tasks.Detect)
    if is_head:
        config = {"kpt_shape": [17, 3], **template, "backbone": stem, "head": rows}
    else:
        # The Conv after the row fails unless the parser has recorded the row's true width.
        head = [[-1, 1, "Conv", [32]], [[3 + len(rows)], 1, "Detect", ["nc"]]]
        config = {**template, "backbone": [*stem, *rows], "head": head}
    received, constructor = [], block.__init__

    def record(layer: Any, *arguments: Any, **keywords: Any) -> None:
        received.append(list(arguments))
        constructor(layer, *arguments, **keywords)

    block.__init__ = record
    try:
        model = build(config).eval()
    finally:
        block.__init__ = constructor
    layer, outputs, ran = model.model[3], [], set()
    if not any(type(part) is block for part in layer.modules()):
        raise TypeError(f"the parser built a {type(layer).__name__} in its place")
    model.model[-1 if is_head else -3].register_forward_hook(lambda _, __, output: outputs.append(output))
    for part in layer.modules():
        if count_parameters(part):  # all Convs share one activation, so that says nothing
            part.register_forward_hook(lambda part, _, __: ran.add(part))
    model(torch.rand(1, input_channels(config), 64, 96))
    idle = [name for name, part in layer.named_children() if count_parameters(part) and ran.isdisjoint(part.modules())]
    return {
        "scale": config["scale"],
        "arguments": repr(received[0]),
        "output_shape": list((tensors_in(outputs)[0] if is_head else outputs[0]).shape),
        "head_size": None if is_head else count_parameters(model.model[-1]),
        "idle": idle if is_head else [],
    }
