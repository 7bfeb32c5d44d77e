"""Build the entry for a user's own file or folder, and check what it imports."""

import ast
import re
import sys
from dataclasses import replace
from pathlib import Path

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.manifest import KEY, SLOT_MEANINGS, Slot
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.interpreter import can_import
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.repairs import bypassed_forwards, moved_parameters, width_parameter
from yoloinject.user_modules.tidy import edited, read_tidy


def entry_from_file(path: Path, checkout: Checkout, wanted: str | None, slot: Slot | None) -> tuple[Entry, str]:
    """Return the entry, and a sentence that says what was inferred."""
    file = OwnFile(read_tidy(path), checkout)
    rows, evidence = file.public_classes(wanted, slot)
    row, name = rows[0], rows[0].name
    splices = bypassed_forwards(file) + moved_parameters(file)
    if row.slot in ("layer", "up") and file.takes_no_width(name):
        splices.append(width_parameter(file, name))
    file = OwnFile(edited(file.source, splices), checkout)

    # The key becomes part of a module's name, which a Chinese file name could not.
    stems = (re.sub(r"[ .-]+", "_", word.lower()) for word in (path.stem, name))
    if not (key := next((stem for stem in stems if KEY.fullmatch(stem)), None)):
        raise Refusal(f"{shown(path)}: neither the file's name nor the class's is plain ASCII", "Rename one of them.")
    meaning = f"a twin of {row.parent}" if row.parent else SLOT_MEANINGS[row.slot]
    inferred = f"{shown(path)}: injecting {name} as {key}, in the slot `{row.slot}` ({meaning}), since {evidence}."
    inferred += "".join(f" {each.name} is a twin of {each.parent}." for each in rows[1:])
    return Entry(key, file.manifest(rows), path, file.source.text), inferred


def entry_from_folder(entry: Entry) -> Entry:
    return entry if entry.bundled else replace(entry, tidied=read_tidy(entry.path).text)


def check_imports(entry: Entry, checkout: Checkout, python: Path) -> None:
    """Refuse a third-party import that the target's Python lacks. One inside `try` is the file's own business."""
    source = Source.of_text(entry.path, entry.code)
    guarded = {node for each in ast.walk(source.tree) if isinstance(each, ast.Try) for node in ast.walk(each)}
    lines: dict[str, int] = {}
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in guarded and not getattr(node, "level", 0):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            lines |= {module.partition(".")[0]: node.lineno for module in modules}
    given = {"torch", "torchvision", "numpy", "ultralytics", checkout.package.name, *sys.stdlib_module_names}
    for module in (name for name in sorted(lines.keys() - given) if not can_import(python, name)):
        raise Refusal(
            f"{source.at(lines[module])} imports {module}, which {python} does not have",
            f"If it is a library, install "
            f"it ({command_line('pip', 'install', module)}); if it is a file of yours, paste it into this one.",
        )
