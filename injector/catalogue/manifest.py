"""The schema of an entry's `manifest.toml`. docs/new-module.md describes each field."""

import keyword
import re
import types
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from typing import Any, Literal, get_args, get_origin

from yoloinject.errors import Refusal, did_you_mean

Group = Literal["attention", "unit", "down", "up", "fusion", "own"]
Slot = Literal["layer", "unit", "conv", "down", "block", "up", "concat", "sum", "levels"]
Form = Literal["attach", "unit", "tail"]
Value = bool | int | float | str

GROUP_TITLES: dict[Group, str] = {
    "attention": "Attention: in a host block (--replace P5) or as a row of its own (--insert before:SPPF)",
    "unit": "Units inside a host block (--replace P4,P5)",
    "down": "Downsampling (--replace down)",
    "up": "Upsampling (--replace up)",
    "fusion": "Fusion (--replace concat, --insert before:Detect)",
    "own": "Others",
}
SLOT_MEANINGS: dict[Slot, str] = {
    "layer": "a layer that keeps its input's width and size",
    "unit": "a unit, parsed like Bottleneck",
    "conv": "a convolution, parsed like Conv",
    "down": "parsed like Conv, and always halves the map",
    "block": "a whole block, parsed like the stock block that it stands in for",
    "up": "an upsampler that keeps its input's width",
    "concat": "joins several inputs along the channels",
    "sum": "adds several inputs of equal width",
    "levels": "fuses the head's three inputs, one row for each",
}

KEY = re.compile(r"[a-z][a-z0-9_]*")

# Each host block, with the class of the units inside it and the attribute that holds a unit's last layer.
HOSTS = {
    "C2f": ("Bottleneck", "cv2"),
    "C3": ("Bottleneck", "cv2"),
    "C3k2": ("Bottleneck", "cv2"),
    "C2fCIB": ("CIB", "cv1"),
    "A2C2f": ("Bottleneck", "cv2"),
    "RepC3": ("RepConv", None),
    "C2PSA": ("PSABlock", "ffn"),
}
# The stock class whose tests in parse_model a slot joins. The other slots get a branch of their own.
TWINS = {"unit": "Bottleneck", "conv": "Conv", "down": "Conv", "block": "C2f"}


@dataclass(frozen=True)
class RowClass:
    """A class that a yaml row may name."""

    name: str
    slot: Slot
    parent: str = ""  # the stock block whose twin this is, where that is not the slot's usual one
    stock: bool = False  # ultralytics defines it already, and the entry only wires it

    @property
    def twin(self) -> str | None:
        return self.parent or TWINS.get(self.slot)


@dataclass(frozen=True)
class Hosting:
    """How the module goes into host blocks."""

    form: Form
    build: str  # a call, in terms of `c` and `shortcut` (attach, unit) or of `c1` and `c2` (tail)
    hosts: tuple[str, ...] = ()
    full_width: bool = False  # tail only: the module needs c1 == c2
    within: Mapping[str, str] = field(default_factory=dict)  # host -> the only inner class whose units change

    @property
    def host_names(self) -> tuple[str, ...]:
        return self.hosts or tuple(host for host in HOSTS if host != "C2PSA" or self.form == "attach")


@dataclass(frozen=True)
class Option:
    """A constructor parameter that `--set` accepts. Its default and type are the constructor's."""

    help: str
    choices: tuple[Value, ...] = ()
    minimum: int | float | None = None
    maximum: int | float | None = None
    odd: bool = False


WHERE = Option("where a host holds it: on the host's output, or inside each unit", choices=("output", "unit"))


@dataclass(frozen=True)
class Example:
    """Figures from the module's specification, which the tests reproduce."""

    build: str
    parameters: int | None = None
    fingerprint: tuple[float, ...] = ()
    inputs: tuple[tuple[int, ...], ...] = ((2, 64, 12, 20),)
    gain: int | float = 1


@dataclass(frozen=True)
class Manifest:
    title: str
    summary: str
    classes: tuple[RowClass, ...]
    group: Group = "own"
    paper: str = ""
    link: str = ""
    departures: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    min_opset: int | None = None
    quadratic: bool = False  # its cost grows with the square of the map's area
    reorders: Literal["", "interleave_halves"] = ""
    recommend: tuple[str, ...] = ()  # such as "--replace P5"; the first that fits the base is used
    suffix: str = ""
    hosting: tuple[Hosting, ...] = ()
    options: Mapping[str, Option] = field(default_factory=dict)
    other_names: Mapping[str, str] = field(default_factory=dict)  # a community name -> how it relates to this entry
    examples: tuple[Example, ...] = ()

    @property
    def variant_names(self) -> list[str]:
        return [f"{host}_{self.suffix}" for hosting in self.hosting for host in hosting.host_names]

    @property
    def is_attention(self) -> bool:
        """Tell whether it is a layer of one width that hosts attach, and so may also follow another module."""
        return self.classes[0].slot == "layer" and any(hosting.form == "attach" for hosting in self.hosting)

    @property
    def all_options(self) -> dict[str, Option]:
        """Return the entry's own options, and those that its host variants add."""
        attaches = any(hosting.form == "attach" for hosting in self.hosting)
        return {**self.options, **({"where": WHERE} if attaches else {})}


def parse_manifest(data: object, source: str) -> Manifest:
    """Check parsed TOML or JSON against the schema."""
    manifest: Manifest = _convert(data, Manifest, f"{source}: manifest")
    if not manifest.classes:
        raise Refusal(f"{source}: the manifest needs at least one [[classes]] table", "Add one.")
    if len({hosting.form for hosting in manifest.hosting}) < len(manifest.hosting):
        raise Refusal(f"{source}: two [[hosting]] tables have the same form", "Merge them.")
    # These are written into Python source.
    names = [name for row in manifest.classes for name in (row.name, row.parent or row.name)]
    names += manifest.options
    for hosting in manifest.hosting:
        names += [f"C2f_{manifest.suffix}" if manifest.suffix else "", *hosting.within.values()]
        if unknown := set(hosting.hosts) - set(HOSTS):
            raise Refusal(f"{source}: {unknown.pop()!r} is not a host", f"Choose from {', '.join(HOSTS)}.")
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise Refusal(f"{source}: {name!r} is not a Python name", "Correct the class names and the suffix.")
    return manifest


def _convert(value: Any, kind: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        known = {each.name: each for each in fields(kind)}
        for name in value.keys() - known:
            raise Refusal(f"{where} has no field {name!r}", did_you_mean(name, known))
        for name in known.keys() - value:
            if known[name].default is MISSING and known[name].default_factory is MISSING:
                raise Refusal(f"{where} lacks the field {name!r}", "Add it.")
        return kind(**{name: _convert(item, known[name].type, f"{where}.{name}") for name, item in value.items()})
    if origin is tuple and isinstance(value, list):
        return tuple(_convert(item, arguments[0], where) for item in value)
    if origin is Mapping and isinstance(value, dict):
        return {name: _convert(item, arguments[1], f"{where}.{name}") for name, item in value.items()}
    if origin is Literal:
        if value not in arguments:
            raise Refusal(f"{where} cannot be {value!r}", f"Choose from {', '.join(map(repr, arguments))}.")
        return value
    if origin in (None, types.UnionType) and isinstance(value, kind):
        return value
    expected = "list" if origin is tuple else "table" if origin is Mapping or is_dataclass(kind) else kind
    raise Refusal(f"{where} cannot be {value!r}", f"It must be a {getattr(expected, '__name__', expected)}.")
