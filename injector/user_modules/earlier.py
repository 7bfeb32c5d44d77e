"""What the checkout already has from a user's file. A trial run has found it, so a guess must not replace it."""

import ast
import hashlib
from pathlib import Path

from yoloinject.catalogue.entries import Entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import Source
from yoloinject.plan.injected import render_entry, without_generated
from yoloinject.user_modules.keys import injected_from
from yoloinject.user_modules.words import OwnOptions, options_of


def earlier_record(path: Path, checkout: Checkout, key: str | None) -> Record | None:
    keys = [each for each in injected_from(path, checkout) if key in (None, each)]
    return checkout.records.get(keys[0]) if len(keys) == 1 else None


def source_digest(source: Source) -> str:
    return hashlib.sha256(source.text.encode()).hexdigest()[:12]


def is_same_file(record: Record, path: Path, checkout: Checkout) -> bool:
    """The first release did not note where a file was."""
    return not record.original or (checkout.package / record.original).resolve() == path.resolve()


def has_same_options(record: Record, own: OwnOptions, *, exactly: bool) -> bool:
    """Unless they must be `exactly` the same, an option that is not given agrees with any."""
    then = options_of(record)
    pairs = [(own.class_name, then.class_name), (own.slot, then.slot), (own.settings, then.settings)]
    return all(now == before or not (now or exactly) for now, before in pairs)


def lasting_settings(record: Record, own: OwnOptions, source: Source) -> tuple[str, ...]:
    """Return the values of earlier `--set`s that still hold. Yamls do not repeat them, so they rely on them."""
    then = options_of(record)
    if own.class_name and then.class_name not in (None, own.class_name):
        return ()
    parameters = {node.arg for node in ast.walk(source.tree) if isinstance(node, ast.arg)}
    return tuple(each for each in then.settings if each.partition("=")[0] in parameters - own.values.keys())


def has_same_code(record: Record, entry: Entry, checkout: Checkout) -> bool:
    """Tell whether an entry has the classes and the code of a record. An earlier release may have kept more imports."""
    assert record.manifest
    if [row.name for row in entry.manifest.classes] != [row.name for row in record.manifest.classes]:
        return False
    (imports, code), (old_imports, old_code) = _parts(render_entry(entry, checkout, record.prefix)), _parts(record)
    return code == old_code and imports <= old_imports


def _parts(record: Record) -> tuple[set[tuple[str, str]], list[str]]:
    imports, code = set(), []
    for node in Source.of_text(record.path, without_generated(record.body)).tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports |= {(getattr(node, "module", None) or "", ast.unparse(alias)) for alias in node.names}
        else:
            code.append(ast.dump(node))
    return imports, code
