"""Say at the end of each file that imports a module whose source it is. `checkout/notes.py` has the format."""

from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.notes import Note, read_notes
from yoloinject.checkout.source import Source, Splice
from yoloinject.edits.edit import Edit, Splices
from yoloinject.edits.lines import after_line, at_end, delete_from_end


@dataclass(frozen=True)
class NoteSource(Edit):
    key: str
    source: str
    name: str
    stock: bool
    for_the_criterion: bool = False  # it is imported there and in `tasks.py`, and not passed through `nn.modules`

    order = 1  # its lines come last in a file, and other kinds read them
    missing_means = "nothing"

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["NoteSource"]) -> Splices:
        by_file: dict[Source, list[NoteSource]] = {}
        for edit in edits:
            files = [checkout.tasks, checkout.criterion.source] if edit.for_the_criterion else checkout.wired_files
            for file in files:
                by_file.setdefault(file, []).append(edit)
        return {file: cls._ensure_in(file, checkout, some) for file, some in by_file.items()}

    @classmethod
    def _ensure_in(cls, file: Source, checkout: Checkout, edits: Sequence["NoteSource"]) -> list[Splice]:
        present = read_notes(file)
        lines = {note.key: line for line, note in present.items()}
        splices, missing = [], []
        for key, source in {edit.key: edit.source for edit in edits}.items():
            old = present.get(lines.get(key, 0))
            names = (edit.name for edit in edits if edit.key == key and edit._is_ours_in(file, checkout, old))
            note = Note(key, source, tuple(dict.fromkeys(names)))
            if not old:
                missing.append(str(note))
            elif note != old:
                splices.append(Splice(file.line_start(lines[key]), file.line_end(lines[key]), str(note)))
        if missing and len(file.lines) in present:
            splices.append(after_line(file, len(file.lines), "\n".join(missing)))
        elif missing:
            splices.append(at_end(file, "\n".join(missing)))
        return splices

    def _is_ours_in(self, file: Source, checkout: Checkout, old: Note | None) -> bool:
        if not self.stock:
            return True
        if file is not checkout.tasks:
            return False
        if not checkout.names.bound(file, self.name):
            return True
        # Format 1 had no notes. It imported a stock class only together with a branch for it.
        return self.name in old.names if old else bool(checkout.parser.main.naming(self.name))

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["NoteSource"], *, force: bool) -> Splices:
        keys = {edit.key for edit in edits}
        splices = {}
        for file in checkout.noted_files:
            notes = read_notes(file)
            doomed = [(line, line) for line, note in notes.items() if note.key in keys]
            splices[file] = delete_from_end(file, [(line, line) for line in notes], doomed)
        return splices
