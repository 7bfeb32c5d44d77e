"""Leave out of an entry the classes that a checkout cannot have, such as a variant of a head that it lacks."""

import ast
from dataclasses import replace

import msgspec

from yoloinject.catalogue.entries import Entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import mentions
from yoloinject.checkout.source import Source, Splice, last_line, spliced
from yoloinject.slots import slot_named


def supported_part(entry: Entry, checkout: Checkout) -> Entry:
    """Return the entry without those classes. Refuse it if none would be left."""
    classes = entry.manifest.classes
    refusals = {row.name: why for row in classes if (why := slot_named(row.slot).unsupported(checkout, row))}
    if not refusals:
        return entry
    kept = tuple(row for row in classes if row.name not in refusals)
    if not kept:
        raise refusals[classes[0].name]
    code = entry.code if entry.stored else _without_classes(Source.of_text(entry.path, entry.code), set(refusals))
    return replace(entry, manifest=msgspec.structs.replace(entry.manifest, classes=kept), tidied=code)


def _without_classes(source: Source, names: set[str]) -> str:
    """Delete classes, each with the blank lines above it, and the imports that only they used."""
    body = source.tree.body
    doomed = [node for node in body if isinstance(node, ast.ClassDef) and node.name in names]
    unused = set().union(*map(mentions, doomed)).difference(*(mentions(node) for node in body if node not in doomed))
    splices = []
    for above, node in zip([None, *body], body, strict=False):
        start, end = source.line_start(last_line(above) + 1 if above else 1), source.line_start(last_line(node) + 1)
        if node in doomed:
            splices.append(Splice(start, end))
        elif isinstance(node, ast.ImportFrom):
            used = [alias for alias in node.names if (alias.asname or alias.name) not in unused]
            if not used:
                splices.append(Splice(start, end))
            elif used != node.names:
                splices.append(Splice(*source.span(node), ast.unparse(ast.ImportFrom(node.module, used, node.level))))
    return spliced(source.text, splices)
