"""Every sign that a module was injected, in any file. Any one of them may be all that is left."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from yoloinject.catalogue.entries import all_entries
from yoloinject.catalogue.manifest import HOSTS, Manifest
from yoloinject.checkout.notes import read_notes

if TYPE_CHECKING:
    from yoloinject.checkout.checkout import Checkout


@dataclass(frozen=True)
class Trace:
    key: str
    source: str | None  # as `Record.source`; None where nothing that is left says
    names: tuple[str, ...]


def find_traces(checkout: "Checkout") -> dict[str, Trace]:
    signs = list(_signed(checkout))
    explained = {name for sign in signs for name in sign.names}
    signs += _unsigned(undefined_imports(checkout) - explained)

    traces: dict[str, Trace] = {}
    for sign in signs:
        known = traces.get(sign.key, sign)
        traces[sign.key] = Trace(sign.key, known.source or sign.source, tuple(dict.fromkeys(known.names + sign.names)))
    return dict(sorted(traces.items()))


def undefined_imports(checkout: "Checkout") -> set[str]:
    """Return the names that one of the wired files imports from the one before it, which lacks them."""
    undefined: set[str] = set()
    for giver, taker in pairwise(checkout.wired_files):
        given = checkout.names.bindings(giver)
        if any(star.source is giver for star in checkout.names.unresolved_stars):
            continue  # it may have any name
        taken = {alias.name for node in checkout.imports(taker, giver) for alias in node.names}
        undefined |= taken - given.keys() - {"*"}
    return undefined


def prefix_of(manifest: Manifest, names: tuple[str, ...]) -> str:
    """Return the prefix under which an entry has these classes."""
    plain = manifest.class_names
    return min((name.removesuffix(own) for name in names for own in plain if name.endswith(own)), key=len, default="")


def _signed(checkout: "Checkout") -> Iterator[Trace]:
    """Yield the signs that name their key, the most reliable first."""
    for record in checkout.records.values():
        yield Trace(record.key, record.source, tuple(row.name for row in record.classes))
    for file in checkout.noted_files:
        for note in read_notes(file).values():
            yield Trace(note.key, note.source, note.names)
    for key, statement in checkout.reexports.items():
        # A file of that name without our header is somebody else's.
        if key in checkout.records or not checkout.files.exists(checkout.injected_path(key)):
            yield Trace(key, None, tuple(alias.name for alias in statement.names))


def _unsigned(names: set[str]) -> Iterator[Trace]:
    """Tell by the names alone which modules they were. Format 1 had no notes."""
    if not names:
        return
    for entry in all_entries():
        manifest = entry.manifest
        needed = [row.name for row in manifest.classes if not row.stock] or manifest.variant_names[:1]
        if not needed:
            continue
        for prefix in sorted(name.removesuffix(needed[0]) for name in names if name.endswith(needed[0])):
            is_host = prefix.endswith(tuple(f"{host}_" for host in HOSTS))
            if not is_host and all(prefix + name in names for name in needed):
                found = tuple(prefix + name for name in manifest.class_names if prefix + name in names)
                names = names.difference(found)
                yield Trace(entry.key, None, found)
                break

    variants = defaultdict(list)
    for name in sorted(names):
        host, _, suffix = name.partition("_")
        if host in HOSTS:
            variants[suffix].append(name)
    for suffix, found_variants in variants.items():
        if len(found_variants) > 1 and suffix in names:
            yield Trace(suffix.lower(), None, (suffix, *found_variants))
