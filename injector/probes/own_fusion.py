"""Find out how a user's fusion is built and called, and which maps it takes, by trying each way in turn."""

from __future__ import annotations

from functools import partial
from typing import Any, Iterator, Sequence

import torch

from .limits import TooSlow, limit_memory, parameter_limit, time_limit
from .messages.own_fusion import ONE_INPUT, Call, Found, FusionCase, FusionRequest, FusionTried, Roles
from .own_file import load_own
from .row_classes.in_use import use
from .row_classes.unfit import Unfit
from .target import describe

# Each way must work twice, with other channels. All are multiples of 32, for classes that split them into groups.
UNEQUAL = ((64, 96, 128, 32, 160), (128, 64, 192, 96))
UNITS = (64, 128)
OUTPUT = 160  # in the second try, no input has as many, and nor have all of them together
SECONDS = 30  # for each class
SMALLEST_MAP = (8, 12)  # ultralytics runs a new model on an image whose P5 map is 8x8


class _Unbuilt(Exception):
    """The constructor failed, which says less about a class than a failure in `forward`."""


def main(request: FusionRequest) -> list[FusionTried]:
    torch.set_num_threads(1)
    limit_memory()
    return [_search(case) for case in request["cases"]]


def _search(case: FusionCase) -> FusionTried:
    try:
        with time_limit(SECONDS):
            return _Search(case).first_that_works()
    except TooSlow:
        return {"found": None, "error": f"no way had worked after {SECONDS} seconds", "topic": None}


class _Search:
    def __init__(self, case: FusionCase) -> None:
        self.case, self.fusion = case, getattr(load_own(), case["name"])
        self.built: dict[str, Any] = {}  # by their arguments; most are tried with maps of several sizes

    def first_that_works(self) -> FusionTried:
        errors: list[tuple[bool, bool, int, str]] = []
        for call, strides, ratios in self._layouts():
            for roles in self.case["roles"]:
                try:
                    return {"found": self._try(call, roles, strides, ratios), "error": "", "topic": None}
                except Unfit as unfit:
                    return {"found": None, "error": str(unfit), "topic": unfit.topic}
                except Exception as error:
                    # Equal inputs suit nearly every fusion, so an error with those is the one to show.
                    is_plain = set(strides) == set(ratios) == {1}
                    message = str(error) if isinstance(error, _Unbuilt) else describe(error)
                    errors.append((isinstance(error, _Unbuilt), not is_plain, len(errors), message))
        return {"found": None, "error": min(errors)[-1], "topic": None}

    def _layouts(self) -> Iterator[tuple[Call, list[int], list[int]]]:
        """Yield the sizes and channels that inputs may have, from the freest to the most special."""
        for call in self.case["calls"]:
            equal, doubling = [1] * call["inputs"], [2**index for index in range(call["inputs"])]
            for strides in (equal, doubling[::-1], doubling):
                # The smaller of two maps has the more channels. With one size, either may have them.
                special = [doubling[::-1], doubling] if strides == [1, 1] else [strides]
                for ratios in dict.fromkeys(map(tuple, [[], equal, *special])):
                    yield call, strides, list(ratios)

    def _try(self, call: Call, roles: Roles, strides: list[int], ratios: list[int]) -> Found:
        first, second = _channels(len(strides), ratios)
        self._run(call, self._arguments(roles, first, sum(first)), strides, first)
        arguments = self._arguments(roles, second, OUTPUT)
        channels, stride = self._run(call, arguments, strides, second)
        if "output" in roles.values() and channels not in (OUTPUT, 2 * OUTPUT):
            raise _Unbuilt(f"it gives {channels} channels when it is asked for {OUTPUT}")
        for name in self.case["doubtful"]:
            # A number of heads also "works" when it gets the channels. Unlike them, it works with half of that too.
            is_one_number = roles.get(name) in (*ONE_INPUT, "sum")
            if is_one_number and self._works(call, {**arguments, name: arguments[name] // 2}, strides, second):
                raise _Unbuilt(f"`{name}` is no number of channels")
        shapes = [(count, *size) for count, size in zip(second, _sizes(strides))]
        return {
            "call": call,
            "roles": roles,
            "strides": strides,
            "channels": ratios,
            "output_stride": stride,
            "any_number": set(strides) == {1} and set(ratios) <= {1} and self._takes_more(call, roles, ratios),
            "in_use": use(self._build(arguments), partial(_joined, call), shapes),
        }

    def _takes_more(self, call: Call, roles: Roles, ratios: list[int]) -> bool:
        equal = [1] * (call["inputs"] + 1)
        channels = _channels(len(equal), equal if ratios else [])[0]
        return self._works(call, self._arguments(roles, channels, sum(channels)), equal, channels)

    def _arguments(self, roles: Roles, channels: list[int], output: int) -> dict[str, Any]:
        known: dict[str, Any] = {"list": channels, "sum": sum(channels), "count": len(channels), "output": output}
        known.update(zip(ONE_INPUT, channels))
        if "third" in roles.values() and "third" not in known:
            raise _Unbuilt("there is no third input")
        return {name: self.case["values"][name] if role == "value" else known[role] for name, role in roles.items()}

    def _works(self, call: Call, arguments: dict[str, Any], strides: list[int], channels: list[int]) -> bool:
        try:
            self._run(call, arguments, strides, channels)
        except Exception:
            return False
        return True

    def _run(self, call: Call, arguments: dict[str, Any], strides: list[int], channels: list[int]) -> tuple[int, int]:
        """Take a training step. Return the output's channels and its stride."""
        fusion = self._build(arguments)
        sizes = _sizes(strides)
        leaves = [torch.rand(2, count, *size, requires_grad=True) for count, size in zip(channels, sizes)]
        maps = [each.clone() for each in leaves]  # the class may work in place
        output = _joined(call, fusion, maps)
        if not isinstance(output, torch.Tensor) or output.dim() != 4 or len(output) != 2:
            raise ValueError("it does not give one feature map")
        if list(output.shape[2:]) not in sizes:
            raise ValueError(f"it gives a map of size {list(output.shape[2:])} for inputs of sizes {sizes}")
        if any(each is None for each in torch.autograd.grad(output.sum(), leaves, allow_unused=True)):
            raise ValueError(f"it does not use all of its {len(leaves)} inputs")
        return output.shape[1], strides[sizes.index(list(output.shape[2:]))]

    def _build(self, arguments: dict[str, Any]) -> Any:
        key = repr(arguments)
        if key not in self.built:
            try:
                with parameter_limit():
                    self.built[key] = self.fusion(**arguments).train()
            except Exception as error:
                self.built[key] = describe(error)
        if isinstance(self.built[key], str):
            raise _Unbuilt(self.built[key])
        return self.built[key]


def _joined(call: Call, fusion: Any, maps: list[torch.Tensor]) -> Any:
    return fusion(maps) if call["as_list"] else fusion(*maps)


def _sizes(strides: Sequence[int]) -> list[list[int]]:
    return [[side * max(strides) // stride for side in SMALLEST_MAP] for stride in strides]


def _channels(count: int, ratios: Sequence[int]) -> list[list[int]]:
    if ratios:
        return [[unit * ratio for ratio in ratios] for unit in UNITS]
    return [list(each[:count]) for each in UNEQUAL]
