"""Render the one file that an entry adds to a checkout: its source, then its host variants."""

import ast
import os
from dataclasses import dataclass, replace
from pathlib import Path

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.manifest import HOSTS, Hosting, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.files import Change
from yoloinject.checkout.names import defined_by, statements
from yoloinject.checkout.records import Record
from yoloinject.checkout.signatures import SYNONYMS
from yoloinject.checkout.source import Source, spliced
from yoloinject.errors import Refusal
from yoloinject.plan.moved_parameters import moved_parameters
from yoloinject.plan.relink import relink
from yoloinject.plan.scopes import add_prefix
from yoloinject.slots import is_attention
from yoloinject.slots.block import SLOT as BLOCK
from yoloinject.templates import render

MARKER = "# Host variants. Each subclasses the checkout's own block, and so follows its signature in every release."
NAMED_OPTIONS = "# parse_model counts the arguments of this block's rows, so they give their options as one mapping."
LIKE_STOCK = "like_stock"  # the option with which a row asks that the rest of its block stay as it was
MIXINS = {"attach": "_Attach", "unit": "_SwapUnits", "tail": "_SwapSecondConv"}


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


def render_entry(entry: Entry, checkout: Checkout, prefix: str) -> Record:
    manifest, path = entry.manifest, checkout.injected_path(entry.key)
    source = Source.of_text(entry.path, entry.code)
    defined = {name for node in statements(source.tree) for name in defined_by(node)}
    if not entry.bundled:
        source = Source.of_text(entry.path, spliced(source.text, moved_parameters(ClassFile(source, checkout))))
    body = source.text if entry.stored else _fitted(entry, source, defined, checkout, prefix)
    variants = _variants(entry, checkout, prefix, taken=defined)
    kept = _kept_parameters(entry, ClassFile(source, checkout), prefix)
    body += _hosts(entry, checkout, variants, kept, binds_nn="\nfrom torch import nn\n" in body)
    classes = [RowClass(prefix + row.name, row.slot, row.parent, row.stock and not prefix) for row in manifest.classes]
    if counted := [row.name for row in classes if row.parent and checkout.parser.counts_arguments(row.parent)]:
        body += "\n\n" + render("named_options.py", marker=NAMED_OPTIONS, names=counted)
    classes += [RowClass(variant.name, BLOCK.name, variant.host) for variant in variants]
    if entry.bundled:
        return Record(entry.key, path, prefix, tuple(classes), None, body)
    record = Record(entry.key, path, prefix, tuple(classes), manifest, body)
    return replace(record, original=_original(entry, record, checkout))


def file_change(checkout: Checkout, path: Path, text: str) -> Change:
    """Return the change that writes a file of ours, with the checkout's line ends."""
    return Change(path, checkout.files.read(path), text.replace("\n", checkout.block.newline(1)).encode())


def without_generated(text: str) -> str:
    """Return the part of an injected file that came from the module's own source."""
    return text.partition(MARKER)[0].partition(NAMED_OPTIONS)[0]


def _original(entry: Entry, record: Record, checkout: Checkout) -> str:
    """Return where the user's own file is, seen from the package."""
    old = checkout.records.get(entry.key)
    # Studies hash the injected file, so it is not rewritten for this alone.
    if old and (entry.stored or (old.body == record.body and (checkout.package / old.original).exists())):
        return old.original
    is_folder = entry.path.name == "module.py" and entry.path.with_name("manifest.toml").is_file()
    original = (entry.path.parent if is_folder else entry.path).absolute()
    if original.drive == checkout.package.drive:
        original = Path(os.path.relpath(original, checkout.package))
    return original.as_posix()


def stored_entry(record: Record) -> Entry:
    """Recover a user's own entry from its injected file, so that `sync` needs no other copy."""
    assert record.manifest
    return Entry(
        record.key, record.manifest, record.path, without_generated(record.body).rstrip("\n") + "\n", stored=True
    )


def _fitted(entry: Entry, source: Source, defined: set[str], checkout: Checkout, prefix: str) -> str:
    """Return the entry's source, with this checkout's imports and the prefixed names."""
    own = [row.name for row in entry.manifest.classes if not row.stock]
    if lacking := set(own) - defined:
        raise Refusal(
            f"{source.at(1)}: the manifest names the class {min(lacking)}, which this file lacks",
            "Correct one of them.",
        )
    body = relink(source, checkout, complete=entry.bundled)
    if prefix:
        body = add_prefix(Source.of_text(source.path, body), prefix, own)
    body = body.strip("\n") + "\n"
    for row in entry.manifest.classes:
        if row.stock and prefix:
            body += f'\n\nclass {prefix}{row.name}({row.name}):\n    """The stock {row.name}, under a free name."""\n'
    return body


def _variants(entry: Entry, checkout: Checkout, prefix: str, taken: set[str]) -> list[HostVariant]:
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
        is_pair = isinstance(parameter.value, tuple | list)  # as Bottleneck's k; a single kernel means something else
        if meaning in ("shortcut", "e", "g") or (meaning == "k" and is_pair):
            kept[parameter.name] = meaning
    return kept


def _hosts(
    entry: Entry, checkout: Checkout, variants: list[HostVariant], kept: dict[str, str] | None, *, binds_nn: bool
) -> str:
    if not variants:
        return ""
    return "\n\n" + render(
        "hosts.py",
        marker=MARKER,
        block=checkout.block.path.stem,
        imports_nn=not binds_nn,
        variants=variants,
        mixins={variant.mixin: variant.build for variant in variants},
        kept=kept,
        then="then" in entry.manifest.options,
        full_width=any(hosting.full_width for hosting in entry.manifest.hosting),
        attention=is_attention(entry.manifest) and variants[0].module,
    )
