"""Build the stock model, run single rows through the target's own parser, and take training steps."""

from __future__ import annotations

import ast
import contextlib
import inspect
from typing import Any, Iterator

import torch

from .measure import measure
from .messages import Config
from .messages.verify import TRIAL_WIDTH, Bench, Observed, Rows, Stepped, Tried, VerifyAnswer, VerifyRequest, YamlRow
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


def _try(tried: Rows, template: Config) -> Tried:
    rows, bench = tried["rows"], tried["bench"]
    known = template.get("scales") or {}
    scales = [scale for scale in SCALES if scale in known] or [next(iter(known), "")]
    try:
        with _given_values(bench["values"]):
            first, *others = (_at_scale(template, scale, bench) for scale in scales)
            observed = [_observe(rows, first, bench)]
            observed += [_observe(rows, config, {**bench, "training": False}) for config in others]
        return {"observed": observed, "error": None}
    except Exception as error:
        return {"observed": [], "error": describe(error)}


def _at_scale(template: Config, scale: str, bench: Bench) -> Config:
    if not template.get("scales"):
        return {**template, "scale": scale, "width_multiple": max(template["width_multiple"], bench["least_width"])}
    depth, width, *others = template["scales"][scale]
    return {**template, "scale": scale, "scales": {scale: [depth, max(width, bench["least_width"]), *others]}}


@contextlib.contextmanager
def _given_values(values: dict[str, dict[str, str]]) -> Iterator[None]:
    """Let classes take these values for the parameters that a call does not give. In a model, the row gives them."""
    blocks = {getattr(load("nn.tasks"), name): literals for name, literals in values.items()}
    constructors = {block: block.__init__ for block in blocks}

    def completing(constructor: Any, literals: dict[str, str]) -> Any:
        def complete(*arguments: Any, **keywords: Any) -> None:
            given = {*list(inspect.signature(constructor).parameters)[: len(arguments)], *keywords}
            lacking = {name: ast.literal_eval(text) for name, text in literals.items() if name not in given}
            constructor(*arguments, **keywords, **lacking)

        return complete

    for block, literals in blocks.items():
        block.__init__ = completing(constructors[block], literals)
    try:
        yield
    finally:
        for block, constructor in constructors.items():
            block.__init__ = constructor


def _observe(rows: list[YamlRow], template: Config, bench: Bench) -> Observed:
    """Build a small detector around some rows. Report the first one's arguments, and the last one's output."""
    row = rows[0]
    width = max([TRIAL_WIDTH, *(first for first in row[3][:1] if isinstance(first, int))])
    first = [-1, 1, "Conv", [32, 5, 4 // bench["larger_maps"]]]
    stem = [first, [-1, 1, "Conv", [TRIAL_WIDTH, 3, 2]], [-1, 1, "Conv", [width, 3, 2]]]
    tasks = load("nn.tasks")
    block = getattr(tasks, row[2])
    is_head = issubclass(block, tasks.Detect)
    if is_head:
        config = {"kpt_shape": [17, 3], **template, "backbone": stem, "head": rows}
    else:
        # The Conv after the row fails unless the parser has recorded the row's true channels.
        head = [[-1, 1, "Conv", [32]], [[3 + len(rows)], 1, "Detect", ["nc"]]]
        backbone = [[-1, *row[1:]], *stem] if bench["on_image"] else [*stem, *rows]
        config = {**template, "backbone": backbone, "head": head}
    received, constructor = [], block.__init__

    def record(layer: Any, *arguments: Any, **keywords: Any) -> None:
        received.append(list(arguments))
        constructor(layer, *arguments, **keywords)

    block.__init__ = record
    try:
        model = build(config).eval()
    finally:
        block.__init__ = constructor
    layer, outputs, ran = model.model[0 if bench["on_image"] else 3], [], set()
    if not any(type(part) is block for part in layer.modules()):
        raise TypeError(f"the parser built a {type(layer).__name__} in its place")
    model.model[-1 if is_head else -3].register_forward_hook(lambda _, __, output: outputs.append(output))
    for part in layer.modules():
        if count_parameters(part):  # all Convs share one activation, so that says nothing
            part.register_forward_hook(lambda part, _, __: ran.add(part))
    size = [side * bench["larger_image"] for side in (64, 96)]
    model(torch.rand(1, input_channels(config), *size))
    if bench["training"] and not is_head:
        _train(model, torch.rand(2, input_channels(config), *size))
    idle = [name for name, part in layer.named_children() if count_parameters(part) and ran.isdisjoint(part.modules())]
    return {
        "scale": config["scale"],
        "arguments": repr(received[0]),
        "output_shape": list((tensors_in(outputs)[0] if is_head else outputs[0]).shape),
        "head_size": None if is_head else count_parameters(model.model[-1]),
        "idle": idle if is_head else [],
    }


def _train(model: Any, images: torch.Tensor) -> None:
    with torch.enable_grad():
        outputs = [each.sum() for each in tensors_in(model.train()(images)) if each.requires_grad]
        torch.autograd.backward(outputs)
