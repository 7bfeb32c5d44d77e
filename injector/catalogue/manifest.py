"""The schema of an entry's `manifest.toml`. docs/new-module.md describes each field."""

import ast
import keyword
import re
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

from yoloinject.errors import Refusal, did_you_mean

Group = Literal["attention", "unit", "conv", "down", "up", "sppf", "fusion", "backbone", "neck", "head", "own"]
Form = Literal["attach", "unit", "tail"]
Value = bool | int | float | str

GROUP_TITLES: dict[Group, str] = {
    "attention": "Attention: inside a block (--replace P5) or as a row of its own (--insert before:SPPF)",
    "unit": "Bottlenecks inside a block (--replace P4,P5)",
    "conv": "Convolutions: inside a block (--replace P4,P5) or in place of a Conv (--replace down)",
    "down": "Downsampling (--replace down)",
    "up": "Upsampling (--replace up)",
    "sppf": "In place of SPPF (--replace SPPF)",
    "fusion": "Fusion (--replace concat, --insert before:Detect)",
    "backbone": "Backbones (--backbone resnet18)",
    "neck": "Necks (--neck hsfpn)",
    "head": "Heads (--head lscd)",
    "own": "Others",
}

KEY = re.compile(r"[a-z][a-z0-9_]*")
RENAMED = "_Own"  # follows the name of a head or a fusion that is named like a stock class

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


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table in the manifest."""


class Reads(_Table, frozen=True):
    """The maps that a user's own head or fusion takes, as a trial run found them."""

    strides: tuple[int, ...]  # a head's levels; for a fusion, 1 is the largest map and 2 is half its size
    channels: tuple[int, ...] = ()  # the ratios that their channels must have, if any: (1, 1) means equal ones
    output_stride: int = 1  # of a fusion
    any_number: bool = False  # a fusion takes more inputs too
    names: tuple[str, ...] = ()  # what a fusion's code calls its inputs


class RowClass(_Table, frozen=True):
    """A class that a yaml row may name."""

    name: str
    slot: str  # the name of a file under slots/
    parent: str = ""  # the stock block whose twin this is, where that is not the slot's usual one
    stock: bool = False  # ultralytics defines it already, and the entry only wires it
    strides: tuple[int, ...] = ()  # those that worked in a trial run; none, if there was no such run
    least_size: int | None = None  # the side of the smallest map that it can take, if a trial run found a limit
    models: tuple[str, ...] = ()  # of a user's backbone: the file's functions and classes; the key means the first
    least_channels: int | None = None  # the same for its channels
    level: int | None = None  # 4, if it runs on every map at P4 and not at P5
    on_image: bool = False  # it works on the image itself, so it goes before the first row
    tried_with: tuple[str, ...] = ()  # "heads=4", for each parameter that a trial run had to give a value
    reads: Reads | None = None


class Hosting(_Table, frozen=True):
    """How the module goes into host blocks."""

    form: Form
    build: str  # a call, in terms of `c` and `shortcut` (attach, unit) or of `c1` and `c2` (tail)
    hosts: tuple[str, ...] = ()
    full_width: bool = False  # tail only: the module needs c1 == c2
    last_layer: str = ""  # unit only: its last layer before its shortcut, which `then` follows; else the whole unit
    within: Mapping[str, str] = {}  # host -> the only inner class whose units change
    suffix: str = ""  # in place of the manifest's, where several classes go into blocks

    @property
    def host_names(self) -> tuple[str, ...]:
        return self.hosts or tuple(host for host in HOSTS if host != "C2PSA" or self.form == "attach")


class Option(_Table, frozen=True):
    """A constructor parameter that `--set` accepts. Its default and type are the constructor's."""

    help: str
    default: Value | None = None  # only for an option of a template, or to overrule a stock block's
    choices: tuple[Value, ...] = ()
    minimum: int | float | None = None
    maximum: int | float | None = None
    odd: bool = False


WHERE = Option("where it goes in a block: on the block's output, or inside each bottleneck", choices=("output", "unit"))
THEN = Option("the key of an attention module, to put inside each bottleneck")


class Example(_Table, frozen=True):
    """Figures from the module's specification, which the tests reproduce."""

    build: str
    parameters: int | None = None
    fingerprint: tuple[float, ...] = ()
    inputs: tuple[tuple[int, ...], ...] = ((2, 64, 12, 20),)
    gain: int | float = 1


class Manifest(_Table, frozen=True):
    title: str
    summary: str
    classes: tuple[RowClass, ...] = ()  # none, if it only arranges rows
    stock_blocks: tuple[RowClass, ...] = ()  # ultralytics' own, which its parser knows already: they are only placed
    group: Group = "own"
    needs: tuple[str, ...] = ()  # keys of the catalogue, which `add` brings along
    packages: tuple[str, ...] = ()  # what its constructors import, beside torch
    neck: str = ""  # the text of neck.yaml.jinja
    head: str = ""  # the text of head.yaml.jinja
    paper: str = ""
    link: str = ""
    departures: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    min_opset: int | None = None
    quadratic: bool = False  # its cost grows with the square of the map's area
    reorders: Literal["", "interleave_halves"] = ""  # stored headers may hold it; `weights` measures shuffles
    recommend: tuple[str, ...] = ()  # such as "--replace P5"; the first that fits the base is used
    settings: tuple[str, ...] = ()  # "heads=4", for each value that `add --set` gave to a user's file
    tried_source: str = ""  # the checksum of that file, if only a trial run could tell what it holds
    needs_choice: bool = False  # no class is the main one, so `yaml --module` must name one
    weights_of: str = ""  # the stock block whose layers do the same job as those of the same names in its classes
    suffix: str = ""
    hosting: tuple[Hosting, ...] = ()
    options: Mapping[str, Option] = {}
    other_names: Mapping[str, str] = {}  # a name in papers that means this entry -> how it relates to it
    namesakes: Mapping[str, str] = {}  # a like name that means another method -> how that differs
    examples: tuple[Example, ...] = ()

    @property
    def variant_names(self) -> list[str]:
        return [self.variant_name(hosting, host) for hosting in self.hosting for host in hosting.host_names]

    def variant_name(self, hosting: Hosting, host: str) -> str:
        return f"{host}_{hosting.suffix or self.suffix}"

    @property
    def own_file(self) -> str | None:
        """Return the name of the user's file that this manifest was inferred from, if it was."""
        named = re.fullmatch(r"From (.+\.py)\.", self.summary, re.IGNORECASE)
        return named[1] if named else None

    @property
    def class_names(self) -> list[str]:
        return [*(row.name for row in self.classes), *self.variant_names]

    @property
    def all_options(self) -> dict[str, Option]:
        """Return the entry's own options, and those that its host variants add."""
        added = (("where", WHERE) if hosting.form == "attach" else ("then", THEN) for hosting in self.hosting)
        return {**self.options, **dict(added)}

    @property
    def placed(self) -> tuple[RowClass, ...]:
        """Return all that `yaml` may put in a row, the host variants aside."""
        return (*self.classes, *self.stock_blocks)

    @property
    def has_code(self) -> bool:
        """Tell whether `add` writes a file for it."""
        return bool(self.classes or self.hosting)


def values_of(settings: Iterable[str]) -> dict[str, object]:
    """Read settings such as "heads=4" or "mode='soft'"."""
    values = {}
    for setting in settings:
        name, _, text = setting.partition("=")
        try:
            values[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError) as error:
            raise Refusal(f"{setting} has no plain value", "Give a number, a word or a list.") from error
    return values


def parse_manifest(data: object, source: str) -> Manifest:
    """Check parsed TOML or JSON against the schema."""
    try:
        manifest = msgspec.convert(data, Manifest)
    except msgspec.ValidationError as error:
        raise Refusal(f"{source}: {error}", _spelling_hint(error) or "Correct the manifest.") from error
    if not (manifest.classes or manifest.stock_blocks or manifest.neck or manifest.head):
        raise Refusal(f"{source}: the manifest needs at least one [[classes]] table", "Add one.")
    if len({(hosting.form, hosting.suffix) for hosting in manifest.hosting}) < len(manifest.hosting):
        raise Refusal(f"{source}: two [[hosting]] tables have the same form", "Merge them.")
    # These are written into Python source.
    names = [name for row in manifest.classes for name in (row.name, row.parent or row.name)]
    names += manifest.options
    for hosting in manifest.hosting:
        suffix = hosting.suffix or manifest.suffix
        names += [f"C2f_{suffix}" if suffix else "", *hosting.within.values()]
        names += [hosting.last_layer] if hosting.last_layer else []
        if unknown := set(hosting.hosts) - set(HOSTS):
            raise Refusal(
                f"{source}: {unknown.pop()!r} is not a block that can hold a module", f"Choose from {', '.join(HOSTS)}."
            )
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise Refusal(f"{source}: {name!r} is not a Python name", "Correct the class names and the suffix.")
    return manifest


def _spelling_hint(error: msgspec.ValidationError) -> str:
    unknown = re.search(r"unknown field `(\w+)`", str(error))
    fields = [name for table in _Table.__subclasses__() for name in table.__struct_fields__]
    return did_you_mean(unknown[1], fields) if unknown else ""
