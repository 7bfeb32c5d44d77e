"""Make a file that was pasted from a post, or taken from another project, fit to be imported by a checkout."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Files
from yoloinject.checkout.names import mentions
from yoloinject.checkout.records import FIELD, NOTICE, read_record
from yoloinject.checkout.source import Source, Splice, last_line, spliced
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.injected import without_generated
from yoloinject.plan.scopes import undefined_names
from yoloinject.user_modules.tidying.editing import edited, first_line
from yoloinject.user_modules.tidying.foreign_text import read_pasted
from yoloinject.user_modules.tidying.linking import linked, with_current_timm, with_plain_imports
from yoloinject.user_modules.tidying.origins import Origins
from yoloinject.user_modules.tidying.outline import imports_in
from yoloinject.user_modules.tidying.side_effects import without_main_blocks, without_registries, without_side_effects
from yoloinject.user_modules.tidying.unusable import with_optional_imports, without_idle_methods, without_unusable

__all__ = ["Tidied", "edited", "laid_out", "read_python", "read_tidy"]


@dataclass(frozen=True)
class Tidied:
    source: Source  # its lines have the numbers that they have in the user's file
    notes: list[str]  # what was dropped, copied or supplied, in whole sentences


def read_tidy(path: Path, checkout: Checkout, python: Path, wanted: Collection[str] = ()) -> Tidied:
    """Return what can be used of a file. Refuse it if a `wanted` class or function needs something that is missing."""
    origins = Origins(checkout, python)
    source, foreign = read_python(path)
    source, registries = without_registries(with_plain_imports(without_main_blocks(source), origins))
    source, effects = without_side_effects(source)
    source, methods = without_idle_methods(source, origins)
    source, optional = with_optional_imports(source, origins)
    source, unusable = without_unusable(source, origins, wanted)
    source, links = linked(with_current_timm(source, origins), origins)
    source, copied_effects = without_side_effects(source)
    notes = [*foreign, *registries, *effects, *methods, *optional, *unusable, *links]
    if copied_effects:
        notes.append("Dropped what the copied code would print or set at every import of ultralytics.")
    if passed_over := sorted(origins.passed_over & set[str]().union(*map(mentions, source.tree.body))):
        notes.append(f"Took {', '.join(passed_over)} from the checkout, and not from this file's own project.")
    if supplied := sorted(undefined_names(source)):
        notes.append(f"Supplied the imports of {', '.join(supplied)}.")
    return Tidied(source, [" ".join(note.splitlines()) for note in notes])


def read_python(path: Path) -> tuple[Source, list[str]]:
    """Return the Python that the user wrote in a file, and notes on the other text that it holds."""
    if not path.is_file():
        raise Refusal(f"there is no file {shown(path)}", "Check the path, or give a key from `yoloinject list`.")
    source, notes = read_pasted(path)
    _check_not_an_edited_copy(path, source.text)
    text = FIELD.sub("", without_generated(source.text)).replace(NOTICE, "")  # it may be a copy of an injected file
    return Source.of_text(path, text + "\n"), notes


def _check_not_an_edited_copy(path: Path, text: str) -> None:
    """What we generated is cut off, to be generated anew. Edits in that part would go with it."""
    source = without_generated(text)
    record = read_record(path, Files()) if source != text else None
    if record and record.edited:
        line = len(source.splitlines())
        raise Refusal(
            f"{shown(path)} is an edited copy of an injected file, and edits below line {line} would be lost",
            "To keep them, put it back as nn/modules/injected_KEY.py and run `yoloinject sync`. Or delete that part.",
        )


def laid_out(path: Path, text: str) -> str:
    """Close the gaps that dropped code has left, and give each import a line. Lines lose their numbers here."""
    source, splices = Source.of_text(path, text), []
    for above, below in pairwise(source.tree.body):
        if last_line(above) < first_line(below):
            start, end = source.line_end(last_line(above)), source.line_start(first_line(below))
            splices.append(Splice(start, end, re.sub(r"\n{4,}", "\n\n\n", text[start:end])))
        elif imports_in(above) and imports_in(below):
            splices.append(Splice(source.span(above)[1], source.span(below)[0], "\n"))
    return spliced(text, splices)
