"""Match the files that came with a model to its modules, and add each as its author did."""

import ast
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from yoloinject.catalogue.entries import Entry, is_bundled, load_folder
from yoloinject.catalogue.manifest import HOSTS
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.handover.wanted import Wanted
from yoloinject.user_modules.tidy import read_python
from yoloinject.user_modules.words import OwnOptions, entry_for, is_file


def file_for(wanted: Wanted, files: Sequence[str]) -> str | None:
    """Prefer the file that the model names. One that was renamed on its way here is known by its classes."""
    source = (wanted.source or "").rstrip("/").casefold()
    named = [file for file in files if source == Path(file).name.casefold() or wanted.key == Path(file).stem.lower()]
    holding = {file: _class_in(file, wanted.classes) for file in files}
    if is_bundled(wanted.key or "") and not wanted.source:  # there, ShuffleAttention is no Attention with a prefix
        holding = {file: name for file, name in holding.items() if name in wanted.classes}
    return next(iter(named or [file for file, name in holding.items() if name]), None)


def entry_as_it_was(
    checkout: Checkout, python: Path, file: str, wanted: Wanted, rows: Sequence[str], own: OwnOptions, *, run: bool
) -> Entry:
    if wanted.is_stated:
        own = replace(own, key=wanted.key)
    if not is_file(file):
        return entry_for(file, checkout, python, own, run=run)[0]
    own = replace(own, slot=own.slot or wanted.slot or None, settings=own.settings or wanted.settings)
    held = [name for name in wanted.classes if name in rows] or wanted.classes
    with contextlib.suppress(Refusal):  # the file may hold other modules too
        entry, _ = entry_for(file, checkout, python, own, run=run)
        had_one_class = bool(wanted.slot)  # only then does a header give the kind
        is_too_much = had_one_class and entry.manifest.needs_choice
        if not is_too_much and all(name.endswith(tuple(entry.manifest.class_names)) for name in held):
            return entry
    name = _class_in(file, held)
    host, _, inner = (name or "").partition("_")
    if host in HOSTS:  # where the file has both, Gate brings C2f_Gate along
        name = _class_in(file, [inner]) or name
    return entry_for(file, checkout, python, replace(own, class_name=own.class_name or name), run=run)[0]


def _class_in(file: str, names: Sequence[str]) -> str | None:
    """Return the file's class that has one of these names, with or without a prefix or a block's name in front."""
    path = Path(file) if is_file(file) else load_folder(Path(file).resolve()).path
    source, _ = read_python(path)
    defined = [node.name for node in source.tree.body if isinstance(node, ast.ClassDef)]
    functions = [node.name for node in source.tree.body if isinstance(node, ast.FunctionDef)]
    defined += [name for name in functions if name in names]  # a loss
    return max((name for name in defined if any(each.endswith(name) for each in names)), key=len, default=None)
