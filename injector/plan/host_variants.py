"""Generate the blocks with a module inside, such as C3k2_CoT. They follow its source in the injected file."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.manifest import HOSTS, Hosting
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.signatures import Parameter, meanings
from yoloinject.errors import Refusal
from yoloinject.slots import is_attention
from yoloinject.templates import render

# A stored format: it tells where the user's own source ends.
MARKER = "# Host variants. Each subclasses the checkout's own block, and so follows its signature in every release."
LIKE_STOCK = "like_stock"  # the option with which a row asks that the rest of its block stay as it was
# What an injected file holds if its units take the option `then`, and if that option can name its module.
TAKES_THEN, IS_ATTENTION = "def adapt(self, _, then=None", "\nATTENTION = "
MIXINS = {"attach": "_Attach", "unit": "_SwapUnits", "tail": "_SwapSecondConv"}
# Bottleneck's own defaults. A class with another one, such as g=4, means it.
USUAL_DEFAULTS = {"g": 1, "k": (3, 3)}


@dataclass(frozen=True)
class Mixin:
    """The class that puts one module into blocks, in one way."""

    name: str
    way: str  # which part of the template writes it
    module: str
    build: str
    hosting: Hosting


@dataclass(frozen=True)
class HostVariant:
    name: str
    host: str
    unit: str
    last_layer: str | None
    within: str | None
    mixin: Mixin


def host_variants(entry: Entry, checkout: Checkout, prefix: str, taken: set[str]) -> list[HostVariant]:
    manifest, variants = entry.manifest, []
    for hosting in manifest.hosting:
        call = _call(entry, hosting, prefix)
        for host in hosting.host_names:
            name, (unit, last_layer) = manifest.variant_name(hosting, host), HOSTS[host]
            within = hosting.within.get(host)
            if taken.isdisjoint({name, prefix + name}) and _has_host(checkout, host, unit, within or unit):
                way = "_SwapFeedForward" if (hosting.form, host) == ("tail", "C2PSA") else MIXINS[hosting.form]
                is_first = hosting.suffix == manifest.hosting[0].suffix
                mixin_name = way if is_first else f"{way}_{hosting.suffix}"
                mixin = Mixin(mixin_name, way, ast.unparse(call.func), ast.unparse(call), hosting)
                variants.append(HostVariant(prefix + name, host, unit, last_layer, within, mixin))
    return variants


def hosted_class(hosting: Hosting) -> str:
    """Return the name of the class that goes into the blocks, without a prefix."""
    return hosting.build.partition("(")[0].strip()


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


def kept_parameters(parameters: Sequence[Parameter]) -> dict[str, str]:
    """Return the parameters that take their values from the bottleneck that they replace, each with its meaning."""
    return {
        each.name: meaning
        for meaning, each in meanings(parameters).items()
        if meaning in ("shortcut", "e") or (meaning, each.value) in USUAL_DEFAULTS.items()
    }


def _kept(entry: Entry, file: ClassFile, prefix: str, hosting: Hosting) -> dict[str, str] | None:
    """None for an entry with a manifest of its own, which says what it wants."""
    if not entry.manifest.own_file:
        return None
    name = hosted_class(hosting)
    return kept_parameters(file.parameters(prefix + name if entry.stored else name))


def host_code(entry: Entry, file: ClassFile, prefix: str, variants: list[HostVariant], *, binds_nn: bool) -> str:
    if not variants:
        return ""
    mixins = {variant.mixin.name: variant.mixin for variant in variants}.values()
    kept = {mixin.name: _kept(entry, file, prefix, mixin.hosting) for mixin in mixins}
    builds = {mixin.name: mixin.build if kept[mixin.name] is None else _overridable(mixin.build) for mixin in mixins}
    return "\n\n" + render(
        "hosts.py",
        marker=MARKER,
        block=file.checkout.block.path.stem,
        imports_nn=not binds_nn,
        variants=variants,
        mixins=[(mixin, kept[mixin.name], builds[mixin.name]) for mixin in mixins],
        imports_partial=any(builds[mixin.name] != mixin.build for mixin in mixins),
        then="then" in entry.manifest.all_options,
        attention=is_attention(entry.manifest) and _attention(entry, prefix),
    )


def _overridable(build: str) -> str:
    """Let a row's options go over the values that the call gives by name."""
    call = ast.parse(build, mode="eval").body
    assert isinstance(call, ast.Call)
    *named, options = call.keywords
    if not named:
        return build
    bound = ast.Call(ast.Name("_partial"), [call.func, *call.args], named)
    return ast.unparse(ast.Call(bound, [], [options]))


def _attention(entry: Entry, prefix: str) -> str:
    """Spell what builds an attention module from its channels alone."""
    attached = next((hosting for hosting in entry.manifest.hosting if hosting.form == "attach"), None)
    if not attached:
        return prefix + entry.manifest.classes[0].name
    call = _call(entry, attached, prefix)
    call.keywords.pop()
    name, build = ast.unparse(call.func), ast.unparse(call)
    return name if build == f"{name}(c)" else f"lambda c: {build}"
