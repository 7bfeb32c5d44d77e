"""Judge the model that own_files.py has had written: `own_file_judge.py FOLDER`.

It builds the variant and its base with the real `YOLO()`, and watches them. Of yoloinject it takes only the switches
that keep ultralytics off the network and out of the user's settings.
"""

import difflib
import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoloinject.probes import offline, settings, target

folder = Path(sys.argv[1])
sys.path[0] = str(folder)
target.enter(target.Place(folder / "ultralytics", folder, os.getppid()))
offline.block_network()
settings.use_scratch_settings(folder / "ultralytics", folder)

import torch  # noqa: E402
from torch import nn  # noqa: E402
from ultralytics import YOLO  # noqa: E402
from ultralytics.cfg import get_cfg  # noqa: E402

TRAINED_AT, VALIDATED_AT = (256, 256), (288, 352)  # validation pads to odd multiples of 32
INPUTS = re.compile(r"c_?1|c_?in|inc|inp|(in|input)_?(c|ch|chs|chans?|channels?|dim|planes|features)|channels?|dim")
OUTPUTS = re.compile(r"c_?2|c_?out|ouc|oup|(out|output)_?(c|ch|chs|chans?|channels?|dim|planes|features)")
ANY_CHANNELS = re.compile(r"chan|dim|plane|feat|^(c|ch|nc|nf|c_?[1-4]|inc|inp|oup|ouc)$|^(in|out)_?c")
NO_CHANNELS = re.compile(r"^[ksnepd]$|kernel|stride|head|ratio|reduc|scale|depth|layers|blocks|pad|dilat|resol|window")
MEANINGS = {
    "shortcut": ("shortcut",),
    "e": ("e", "expansion"),
    "g": ("g", "groups"),
    "k": ("k", "kernel_size", "kernel"),
    "s": ("s", "stride"),
    "c3k": ("c3k",),
}


@dataclass(frozen=True)
class Call:
    """One run of a constructor."""

    owner: type
    values: dict[str, Any]
    defaults: dict[str, Any]


def record_constructors() -> None:
    """Make each of the checkout's classes keep the plain values with which it is built."""
    modules = [module for name, module in sys.modules.items() if name.startswith("ultralytics.nn.modules.")]
    for module in modules:
        for owner in {each for each in vars(module).values() if isinstance(each, type)}:
            if owner.__module__ == module.__name__ and issubclass(owner, nn.Module) and "__init__" in vars(owner):
                record_constructor(owner)


def record_constructor(owner: Any) -> None:
    original = owner.__init__
    signature = inspect.signature(original)
    defaults = {name: each.default for name, each in signature.parameters.items() if each.default is not each.empty}

    @functools.wraps(original)
    def recording(self: nn.Module, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        given = defaults | signature.bind(self, *args, **kwargs).arguments
        values = {name: value for name, value in given.items() if isinstance(value, int | float | tuple | list)}
        vars(self).setdefault("_calls", []).insert(0, Call(owner, values, defaults))

    owner.__init__ = recording


def calls(module: nn.Module) -> list[Call]:
    """Return the runs of a module's constructors, that of its own class first."""
    return list(vars(module).get("_calls", []))


def shapes(value: Any) -> list[tuple[int, ...]]:
    if isinstance(value, list | tuple):
        return [shape for each in value for shape in shapes(each)]
    return [tuple(value.shape)] if isinstance(value, torch.Tensor) else []


class Built:
    def __init__(self, name: str) -> None:
        torch.manual_seed(0)
        self.model = YOLO(name).model
        self.layers = list(self.model.model)
        self.rows = [str(row[1:]) for row in self.model.yaml["backbone"] + self.model.yaml["head"]]
        self.inputs: dict[nn.Module, list[tuple[int, ...]]] = {}
        self.outputs: dict[nn.Module, list[tuple[int, ...]]] = {}
        hooks = [module.register_forward_hook(self._watch) for module in self.model.modules()]
        with torch.no_grad():
            self.prediction = self.model.eval()(torch.rand(1, 3, *VALIDATED_AT))[0]
        for hook in hooks:
            hook.remove()

    def _watch(self, module: nn.Module, inputs: Any, output: Any) -> None:
        self.inputs[module], self.outputs[module] = shapes(inputs), shapes(output)


class Judge:
    def __init__(self, file: str, variant: str, command: list[str], printed: str) -> None:
        self.command, self.printed = command, printed
        self.names = set(re.findall(r"(?m)^class (\w+)", Path(file).read_text(encoding="utf-8", errors="replace")))
        self.base, self.ours = Built(f"{command[command.index('--base') + 1]}.yaml"), Built(variant)
        self.kept: list[tuple[nn.Module, nn.Module]] = []
        self.replaced: list[tuple[nn.Module, nn.Module]] = []
        matcher = difflib.SequenceMatcher(None, self.base.rows, self.ours.rows, autojunk=False)
        for tag, start, end, our_start, our_end in matcher.get_opcodes():
            # From the end, since new rows that feed a replaced one stand before it.
            pairs = zip(self.base.layers[start:end][::-1], self.ours.layers[our_start:our_end][::-1], strict=False)
            if tag == "equal":
                self.kept += pairs
            elif "--backbone" not in command:
                self.replaced += pairs

    def faults(self) -> Iterator[str]:
        theirs = [module for _, module in self.own_modules(self.ours.model)]
        if not any(module in self.ours.outputs for module in theirs) and "--loss" not in self.command:
            yield "no class of the file runs in the model"
        yield from self.whole_model()
        yield from self.untouched_layers()
        for module in theirs:
            yield from self.channels(module)
        for old, new in self.replaced:
            yield from self.carried_values(old, new, whole_row=True)
            inner = dict(old.named_modules())
            for path, module in self.own_modules(new):
                if path and path in inner:
                    yield from self.carried_values(inner[path], module, whole_row=False)
        yield from self.training_step(theirs)

    def is_own(self, owner: type) -> bool:
        """Tell a class that the user wrote. It may have got the prefix, or a `_` where a wrapper took its name."""
        spellings = {owner.__name__, re.sub(r"^_?(My)?_?", "", owner.__name__)}
        is_wrapped = f"_{owner.__name__.removeprefix('My')}" in vars(sys.modules[owner.__module__])
        return ".injected_" in owner.__module__ and bool(spellings & self.names) and not is_wrapped

    def own_modules(self, module: nn.Module, path: str = "") -> Iterator[tuple[str, nn.Module]]:
        """Yield the outermost modules of the user's classes."""
        if any(map(self.is_own, type(module).__mro__)):
            yield path, module
        else:
            for name, child in module.named_children():
                yield from self.own_modules(child, f"{path}.{name}".lstrip("."))

    def whole_model(self) -> Iterator[str]:
        ours, base = self.ours, self.base
        if not ours.prediction.isfinite().all():
            yield "its predictions are not finite"
        if "--levels" in self.command:
            return
        if ours.model.stride.tolist() != base.model.stride.tolist():
            yield f"its strides are {ours.model.stride.tolist()}"
        if ours.prediction.shape != base.prediction.shape:
            yield f"it predicts {list(ours.prediction.shape)}, and the base {list(base.prediction.shape)}"
        if "--head" not in self.command and repr(ours.layers[-1]) != repr(base.layers[-1]):
            yield "its head is not the base's"

    def untouched_layers(self) -> Iterator[str]:
        # A backbone has its own channels, and a fusion may add what Concat joined. The next layers must then differ.
        is_fusion = any(len(self.base.inputs[old]) > 1 for old, _ in self.replaced if old in self.base.inputs)
        if "--backbone" not in self.command and len(self.kept) + len(self.replaced) < len(self.base.layers):
            yield "a row of the base is gone"
        for old, new in self.kept:
            if self.base.inputs[old] != self.ours.inputs[new]:
                if not is_fusion and "--backbone" not in self.command:
                    yield f"row {new.i} gets {self.ours.inputs[new]}, and got {self.base.inputs[old]}"
            elif repr(old) != repr(new):
                yield f"row {new.i} was not to change, and is another layer"

    def channels(self, module: nn.Module) -> Iterator[str]:
        """Compare what a constructor was told with the maps that its module then gets and gives."""
        call = next((each for each in calls(module) if self.is_own(each.owner)), None)
        if not call or not self.ours.inputs.get(module) or not self.ours.outputs[module]:
            return
        given, made = (
            {shape[axis] for shape in seen[module] for axis in (1, -1) if len(shape) > 1}
            for seen in (self.ours.inputs, self.ours.outputs)
        )
        counts = {count for count in given | made if count >= 16}
        is_plain = len(self.ours.inputs[module]) == len(self.ours.outputs[module]) == 1
        has_inputs = any(INPUTS.fullmatch(name.lower()) and call.values[name] in list(given) for name in call.values)
        for name, value in call.values.items():
            word, default = name.lower(), call.defaults.get(name)
            if type(value) is not int:
                continue
            is_an_option = NO_CHANNELS.search(word) or (isinstance(default, int | float) and default <= 8)
            if is_plain and INPUTS.fullmatch(word) and not has_inputs:
                yield f"{call.owner.__name__} has {name}={value}, and gets {self.ours.inputs[module][0]}"
            elif is_plain and OUTPUTS.fullmatch(word) and value not in made and value != default:
                yield f"{call.owner.__name__} has {name}={value}, and gives {self.ours.outputs[module][0]}"
            elif value in counts and value != default and is_an_option and not ANY_CHANNELS.search(word):
                yield f"{call.owner.__name__} got the channels in {name}={value}"

    def carried_values(self, old: nn.Module, new: nn.Module, *, whole_row: bool) -> Iterator[str]:
        """What the replaced module was built with must reach the new one, or be named in what was printed."""
        if isinstance(old, nn.Sequential) or not calls(old):
            return
        was = calls(old)[0]
        ours = [call for each in (new, *new.children()) for call in calls(each) if self.is_own(call.owner)][:1]
        for meaning, spellings in MEANINGS.items():
            if meaning not in was.values or re.search(
                rf"(?<![\w/.'-])({'|'.join(spellings)})\b(?![.-]\w)", self.printed
            ):
                continue
            value = was.values[meaning]
            asked = [*calls(new), *ours] if isinstance(new, type(old)) else [*ours, *calls(new)]
            found = [call.values[name] for call in asked for name in spellings if name in call.values]
            if found and not is_same(found[0], value):
                yield f"{type(new).__name__} has {meaning}={found[0]}, and the {type(old).__name__} had {value}"
            elif not found and whole_row and meaning != "s" and value != was.defaults.get(meaning):
                yield f"the {type(old).__name__}'s {meaning}={value} is lost, and that is not said"

    def training_step(self, theirs: list[nn.Module]) -> Iterator[str]:
        model = self.ours.model.train()
        model.args = get_cfg()
        boxes = torch.tensor([[0.5, 0.5, size, size] for size in (0.1, 0.3, 0.9)] * 2)
        batch = {"img": torch.rand(2, 3, *TRAINED_AT), "bboxes": boxes, "cls": torch.zeros(6, 1)}
        batch["batch_idx"] = torch.tensor([0.0, 0, 0, 1, 1, 1])
        model.criterion = model.init_criterion()
        ran: set[nn.Module] = set()
        hook = nn.modules.module.register_module_forward_hook(lambda module, *_: ran.add(module))
        model(batch)[0].sum().backward()
        hook.remove()
        if any(list(module.parameters()) for module in ran - set(model.modules())):
            yield "it runs layers that are not a part of the model, and so are never trained"
        if not all(each.grad.isfinite().all() for each in model.parameters() if each.grad is not None):
            yield "a gradient is not finite"
        if not learns(self.ours.layers[0]):
            yield "no gradient reaches the first layer"
        if not all(map(learns, theirs)):
            yield "a module of the file gets no gradient"


def learns(module: nn.Module) -> bool:
    parameters = [each for each in module.parameters() if each.requires_grad]
    return not parameters or any(each.grad is not None and each.grad.any() for each in parameters)


def is_same(first: Any, second: Any) -> bool:
    """Take 3, (3, 3) and [3, 3] for one kernel."""
    return set(torch.tensor(first).flatten().tolist()) == set(torch.tensor(second).flatten().tolist())


def judged(request: dict[str, Any]) -> list[str]:
    try:
        return list(dict.fromkeys(Judge(**request).faults()))
    except Exception as error:
        return [target.describe(error)]


torch.set_num_threads(1)
record_constructors()
(folder / "answer.json").write_text(json.dumps(judged(json.loads((folder / "request.json").read_bytes()))))
