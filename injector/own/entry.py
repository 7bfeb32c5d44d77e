"""Build the entry for a user's own file or folder, and check what it imports."""

import ast
import re
import sys
from dataclasses import replace
from pathlib import Path

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.manifest import KEY, SLOT_MEANINGS, Slot
from yoloinject.child import can_import
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.own.infer import OwnFile
from yoloinject.own.tidy import edited, read_tidy
from yoloinject.target.checkout import Checkout
from yoloinject.target.names import defined_by, mentions
from yoloinject.target.source import Source, Splice, last_line


def entry_from_file(path: Path, checkout: Checkout, wanted: str | None, slot: Slot | None) -> tuple[Entry, str]:
    """Return the entry, and a sentence that says what was inferred."""
    file = OwnFile(read_tidy(path), checkout)
    name = file.public_class(wanted)
    row, evidence = file.row_class(name, slot)
    splices = _bypassed_forwards(file)
    if row.slot in ("layer", "up") and file.takes_no_width(name):
        splices.append(_width_parameter(file, name))
    file = OwnFile(edited(file.source, splices), checkout)

    # The key becomes part of a module's name, which a Chinese file name could not.
    stems = (re.sub(r"[ .-]+", "_", word.lower()) for word in (path.stem, name))
    if not (key := next((stem for stem in stems if KEY.fullmatch(stem)), None)):
        raise Refusal(f"{shown(path)}: neither the file's name nor the class's is plain ASCII. Rename one of them.")
    meaning = f"a twin of {row.parent}" if row.parent else SLOT_MEANINGS[row.slot]
    inferred = f"{shown(path)}: injecting {name} as {key}, in the slot `{row.slot}` ({meaning}), since {evidence}."
    return Entry(key, file.manifest(row), path, file.source.text), inferred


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
            f"{source.at(lines[module])} imports {module}, which {python} does not have. If it is a library, install "
            f"it ({command_line('pip', 'install', module)}); if it is a file of yours, paste it into this one."
        )


def _bypassed_forwards(file: OwnFile) -> list[Splice]:
    """Export and fuse() call another method in place of `forward` on subclasses of C2f and of Conv."""
    splices = []
    for name, node in file.classes.items():
        methods = {method for statement in node.body for method in defined_by(statement)}
        stock = {ancestor for base in file.ancestry(name)[1] for ancestor in file.checkout.lineage(base)}
        if "forward" in methods and "Conv" in stock and "forward_fuse" not in methods:
            raise Refusal(
                f"{file.source.at(node.lineno)}: {name} derives from Conv, so fuse() would silently skip its forward. "
                "Derive it from nn.Module and hold the Conv as a child, or give it a forward_fuse."
            )
        if "forward" in methods and "C2f" in stock and "forward_split" not in methods:
            line = (
                f"\n\n{file.source.indent(node.body[-1].lineno)}forward_split = forward  # what export calls on a C2f"
            )
            end = file.source.line_end(last_line(node))
            splices.append(Splice(end, end, line))
    return splices


def _width_parameter(file: OwnFile, name: str) -> Splice:
    """Give a class the first parameter that parse_model fills, so that the width cannot land in an option."""
    node, source = file.classes[name], file.source
    if any(name in mentions(other) for other in file.classes.values() if other is not node):
        raise Refusal(f"{source.at(node.lineno)}: {name} takes no width. Give it `c1` as its first parameter.")
    for method in node.body:
        if isinstance(method, ast.FunctionDef) and method.name == "__init__" and method.args.args:
            first = method.args.args[0]
            end = source.span(ast.copy_location(ast.Name(first.arg), first))[1]
            return Splice(end, end, ", _width")
    indent, end = source.indent(node.body[-1].lineno), source.line_end(last_line(node))
    return Splice(end, end, f"\n\n{indent}def __init__(self, _width):\n{indent * 2}super().__init__()")
