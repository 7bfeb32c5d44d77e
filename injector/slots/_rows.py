"""What a slot is told about a model, and what it answers. `model/` and `variants/` implement the two protocols."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

# What a row is to the words of --replace and --insert.
Kind = Literal["block", "unit", "conv", "up", "sppf", "concat", "head", "other"]


@dataclass(frozen=True)
class Output:
    """One feature map that a row gives. None stands for what only building the model can tell."""

    width: int | None  # its channels as a yaml writes them, before the parser scales them
    stride: float | None

    def smaller(self, factor: float, width: int | None) -> "Output":
        """Return a map that is so many times smaller than this one."""
        return Output(width, self.stride * factor if self.stride else None)


# For each row that a row reads, the maps that it gives: usually one.
Inputs = Sequence[Sequence[Output]]


@dataclass(frozen=True)
class Call:
    """A row's last two fields."""

    module: str
    arguments: list[Any]
    notes: tuple[str, ...] = field(default=(), compare=False)  # what it does not keep of the row that it replaces
    repeats: int | None = None  # where they are not those of that row


class Misfit(Exception):
    """The module cannot go there. The message completes a sentence about the row."""


class Arguments(Protocol):
    @property
    def arguments(self) -> list[Any]:
        """Return the arguments as the yaml holds them."""

    @property
    def named(self) -> Mapping[str, Any]:
        """Return their values by ultralytics' names for them, such as `k` and `s`, with the defaults."""


class ModelRow(Arguments, Protocol):
    """A row that is in the model already."""

    @property
    def module(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def received(self) -> Mapping[str, Any]:
        """Return the values that its class gets after the channels: written, by default, or from the parser."""

    @property
    def factor(self) -> float | None:
        """Return how many times smaller it makes its map, if that is known."""

    @property
    def scales_width(self) -> bool:
        """Tell whether its first argument is its channels, which the parser scales."""

    @property
    def keeps_channels(self) -> bool:
        """Tell whether it gives as many channels as it reads."""

    @property
    def input_strides(self) -> list[float | None]: ...


class Part(Protocol):
    """An injected class that is to go into the model."""

    @property
    def name(self) -> str: ...

    @property
    def is_users(self) -> bool:
        """Tell whether it is from the user's own file."""

    @property
    def group(self) -> str:
        """Return its entry's group in the catalogue."""

    @property
    def strides(self) -> tuple[int, ...]:
        """Return the strides that worked in a trial run, if there was one."""

    def takes(self, parameter: str) -> bool: ...

    def options(self, kept: Mapping[str, Any] = ..., fixed: Mapping[str, Any] = ...) -> list[Any]:
        """Return the arguments that follow the slot's own, with the user's `--set` values among them.

        A parameter that the user did not set has its value from `kept`, if its name and its default show that it
        means the same. One in `fixed` may not be set to another.
        """
