"""Pass a class from its injected file through `block.py` and `nn.modules` to `tasks.py`."""

from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import mentions
from yoloinject.checkout.notes import read_notes
from yoloinject.checkout.records import STEM
from yoloinject.edits.edit import Edit, Splices
from yoloinject.edits.exports import export, unexport
from yoloinject.edits.imports import drop_at_end, drop_names, ensure_import, import_at_end, join_import


@dataclass(frozen=True)
class ImportClass(Edit):
    key: str
    name: str
    stock: bool  # `nn.modules` has it already

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["ImportClass"]) -> Splices:
        block, exports, tasks = checkout.block, checkout.exports, checkout.tasks
        new = [edit.name for edit in edits if not edit.stock]
        from_modules = checkout.imports(tasks, exports)

        splices = {block: export(block, new)}
        absent = {}
        for key in dict.fromkeys(edit.key for edit in edits):
            names = [edit.name for edit in edits if edit.key == key and not edit.stock]
            if statement := checkout.reexports.get(key):
                splices[block] += join_import(block, statement, names)
            elif names:
                absent[f".{STEM}{key}"] = names
        packed = any(len({alias.lineno for alias in node.names}) < len(node.names) for node in from_modules)
        splices[block] += import_at_end(block, checkout.reexports.values(), absent, packed=packed)

        if exports is not block:
            splices[exports] = ensure_import(exports, checkout.imports(exports, block), ".block", new)
            splices[exports] += export(exports, new)

        module = "." * from_modules[0].level + (from_modules[0].module or "") if from_modules else ".modules"
        names = [edit.name for edit in edits if not (edit.stock and checkout.names.bound(tasks, edit.name))]
        splices[tasks] = ensure_import(tasks, from_modules, module, names)
        return splices

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["ImportClass"], *, force: bool) -> Splices:
        block, exports, tasks = checkout.block, checkout.exports, checkout.tasks
        keys = {edit.key for edit in edits}
        new = {edit.name for edit in edits if not edit.stock}
        # A note leaves out a stock class that the file imported before we came.
        noted = {note.key: note.names for note in read_notes(tasks).values()}
        ours = {edit.name for edit in edits if edit.stock and edit.name in noted.get(edit.key, [edit.name])}
        # With the note lost, other uses still tell: fuse() names RepConv.
        parsers = [loop.function for loop in checkout.parser.loops] if ours else []
        ours -= {name for node in tasks.tree.body if ours and node not in parsers for name in mentions(node)}

        splices = {tasks: drop_names(tasks, checkout.imports(tasks, exports), new | ours)}
        if exports is not block:
            splices[exports] = drop_names(exports, checkout.imports(exports, block), new) + unexport(exports, new)
        doomed = [statement for key, statement in checkout.reexports.items() if key in keys]
        splices[block] = unexport(block, new) + drop_at_end(block, checkout.reexports.values(), doomed)
        return splices
