"""Watch the rows of a model while it runs. The hooks last for one `with` block, so no copy or checkpoint holds them."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterable, Iterator

from torch import nn


@contextlib.contextmanager
def after_each_row(rows: Iterable[nn.Module], note: Callable[[int, Any], object]) -> Iterator[None]:
    """Call `note` with each row's number and its output."""

    def hook(index: int, row: nn.Module, inputs: Any, output: Any) -> None:
        note(index, output)

    with contextlib.ExitStack() as hooks:
        for index, row in enumerate(rows):
            hooks.callback(row.register_forward_hook(functools.partial(hook, index)).remove)
        yield


@contextlib.contextmanager
def replacing_inputs(rows: Iterable[nn.Module], replace: Callable[[Any], Any]) -> Iterator[None]:
    """Give each row what `replace` makes of its input, which is a map or a list of them."""

    def hook(row: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return (replace(inputs[0]), *inputs[1:])

    with contextlib.ExitStack() as hooks:
        for row in rows:
            hooks.callback(row.register_forward_pre_hook(hook).remove)
        yield


@contextlib.contextmanager
def replacing_outputs(rows: Iterable[nn.Module], replace: Callable[[Any], Any]) -> Iterator[None]:
    """Pass on what `replace` makes of each row's output."""
    with contextlib.ExitStack() as hooks:
        for row in rows:
            hooks.callback(row.register_forward_hook(lambda row, inputs, output: replace(output)).remove)
        yield
