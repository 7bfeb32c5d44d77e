"""Generate the variants of C2f, C3k2 and the other hosts that follow a module's source in its injected file."""

import ast
from dataclasses import dataclass

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.manifest import HOSTS, Hosting
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.signatures import SYNONYMS
from yoloinject.errors import Refusal
from yoloinject.slots import is_attention
from yoloinject.templates import render

MARKER = "# Host variants. Each subclasses the checkout's own block, and so follows its signature in every release."
LIKE_STOCK = "like_stock"  # the option with which a row asks that the rest of its block stay as it was
# What an injected file holds if its units take the option `then`, and if that option can name its module.
TAKES_THEN, IS_ATTENTION = "def adapt(self, _, then=None", "\nATTENTION = "
MIXINS = {"attach": "_Attach", "unit": "_SwapUnits", "tail": "_SwapSecondConv"}
# Bottleneck's own defaults. A class with another one, such as g=4, means it.
USUAL_DEFAULTS = {"g": 1, "k": (3, 3)}


@dataclass(frozen=True)
class HostVariant:
    name: str
    host: str
    unit: str
    last_layer: str | None
    within: str | None
    mixin: str
    module: str
    build: str


def host_variants(entry: Entry, checkout: Checkout, prefix: str, taken: set[str]) -> list[HostVariant]:
    manifest, variants = entry.manifest, []
    for hosting in manifest.hosting:
        call = _call(entry, hosting, prefix)
        for host in hosting.host_names:
            name, (unit, last_layer), within = f"{host}_{manifest.suffix}", HOSTS[host], hosting.within.get(host)
            if taken.isdisjoint({name, prefix + name}) and _has_host(checkout, host, unit, within or unit):
                mixin = "_SwapFeedForward" if (hosting.form, host) == ("tail", "C2PSA") else MIXINS[hosting.form]
                module, build = ast.unparse(call.func), ast.unparse(call)
                variants.append(HostVariant(prefix + name, host, unit, last_layer, within, mixin, module, build))
    return variants


def _has_host(checkout: Checkout, host: str, *parts: str) -> bool:
    usable = checkout.names.bound(checkout.tasks, host) or checkout.parser.main.naming(host)
    return bool(usable) and all(checkout.names.bound(checkout.block, name) for name in (host, *parts))


def _call(entry: Entry, hosting: Hosting, prefix: str) -> ast.Call:
    """Return the manifest's `build`, passing on the row's options."""
    try:
        call = ast.parse(hosting.build.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        call = None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise Refusal(f"{entry.key}: build = {hosting.build!r} is not a call", "Write it like `MyBlock(c)`.")
    if call.func.id in (row.name for row in entry.manifest.classes):
        call.func.id = prefix + call.func.id
    call.keywords.append(ast.keyword(value=ast.Name("options")))
    return call


def _kept_parameters(entry: Entry, file: ClassFile, prefix: str) -> dict[str, str] | None:
    """Return the parameters that take their values from the part that they replace, each with the name of its value.

    None for an entry with a manifest of its own, which says what it wants.
    """
    manifest = entry.manifest
    if not manifest.own_file or not any(hosting.form != "attach" for hosting in manifest.hosting):
        return None
    name = manifest.classes[0].name
    parameters = file.parameters(prefix + name if entry.stored else name)
    kept = {}
    for parameter in parameters:
        meaning = SYNONYMS.get(parameter.name, parameter.name)
        if meaning in ("shortcut", "e") or (meaning, parameter.value) in USUAL_DEFAULTS.items():
            kept[parameter.name] = meaning
    return kept


def host_code(entry: Entry, file: ClassFile, prefix: str, variants: list[HostVariant], *, binds_nn: bool) -> str:
    if not variants:
        return ""
    return "\n\n" + render(
        "hosts.py",
        marker=MARKER,
        block=file.checkout.block.path.stem,
        imports_nn=not binds_nn,
        variants=variants,
        mixins={variant.mixin: variant.build for variant in variants},
        kept=_kept_parameters(entry, file, prefix),
        then="then" in entry.manifest.all_options,
        unit_end=next((hosting.last_layer for hosting in entry.manifest.hosting if hosting.form == "unit"), ""),
        full_width=any(hosting.full_width for hosting in entry.manifest.hosting),
        attention=is_attention(entry.manifest) and _attention(entry, prefix),
    )


def _attention(entry: Entry, prefix: str) -> str:
    """Spell what builds an attention module from its channels alone."""
    attached = next((hosting for hosting in entry.manifest.hosting if hosting.form == "attach"), None)
    if not attached:
        return prefix + entry.manifest.classes[0].name
    call = _call(entry, attached, prefix)
    call.keywords.pop()
    name, build = ast.unparse(call.func), ast.unparse(call)
    return name if build == f"{name}(c)" else f"lambda c: {build}"
