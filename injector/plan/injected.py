"""Render the one file that an entry adds to a checkout: its source, then its host variants."""

import ast
import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.files import Change
from yoloinject.checkout.names import defined_by, statements
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import Source, spliced
from yoloinject.errors import Refusal
from yoloinject.plan.host_variants import MARKER, host_code, host_variants
from yoloinject.plan.leaving_out import supported_part
from yoloinject.plan.moved_parameters import moved_parameters
from yoloinject.plan.relink import relink
from yoloinject.plan.scopes import add_prefix
from yoloinject.slots import slot_named
from yoloinject.slots.block import SLOT as BLOCK
from yoloinject.templates import render

NAMED_OPTIONS = "# parse_model counts the arguments of this block's rows, so they give their options as one mapping."


def render_entry(entry: Entry, checkout: Checkout, prefix: str) -> Record:
    entry = supported_part(entry, checkout)
    manifest, path = entry.manifest, checkout.injected_path(entry.key)
    source = Source.of_text(entry.path, entry.code)
    defined = {name for node in statements(source.tree) for name in defined_by(node)}
    if not entry.bundled:
        source = Source.of_text(entry.path, spliced(source.text, moved_parameters(ClassFile(source, checkout))))
    body = source.text if entry.stored else _fitted(entry, source, defined, checkout, prefix)
    variants = host_variants(entry, checkout, prefix, taken=defined)
    body += host_code(entry, ClassFile(source, checkout), prefix, variants, binds_nn="\nfrom torch import nn\n" in body)
    classes = [
        msgspec.structs.replace(row, name=prefix + row.name, stock=row.stock and not prefix) for row in manifest.classes
    ]
    if counted := [row.name for row in classes if row.parent and checkout.parser.counts_arguments(row.parent)]:
        body += "\n\n" + render("named_options.py", marker=NAMED_OPTIONS, names=counted)
    classes += [RowClass(variant.name, BLOCK.name, variant.host) for variant in variants]
    classes = [row for row in classes if slot_named(row.slot).is_registered]
    if entry.bundled:
        return Record(entry.key, path, prefix, tuple(classes), None, body)
    record = Record(entry.key, path, prefix, tuple(classes), manifest, body)
    return replace(record, original=_original(entry, record, checkout))


def file_change(checkout: Checkout, path: Path, text: str) -> Change:
    """Return the change that writes a file of ours, with the checkout's line ends."""
    return Change(path, checkout.files.read(path), text.replace("\n", checkout.block.newline(1)).encode())


def code_digest(record: Record) -> str:
    """Return a short checksum of a module's classes and functions. Its imports differ from checkout to checkout."""
    tree = Source.of_text(record.path, without_generated(record.body)).tree
    definitions = [ast.unparse(node) for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    words = re.findall(r"[^\s()'\"]+", "\n".join(definitions))  # Pythons differ in their brackets and quotes
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:12]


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
    original = (entry.path.parent if is_folder else entry.path).resolve()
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
