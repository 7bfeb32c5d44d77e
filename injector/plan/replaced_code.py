"""A checkpoint holds the names of its classes, and not their code. So it runs whatever code has those names."""

import ast
from itertools import count

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import Source
from yoloinject.plan.injected import without_generated
from yoloinject.slots import makes_rows


def code_of(record: Record) -> set[str]:
    """Return a module's own statements, without comments, docstrings and imports."""
    tree = ast.parse(Source.of_text(record.path, without_generated(record.body)).text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return {ast.dump(node) for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)}


def replacement_warning(checkout: Checkout, new: Record) -> str | None:
    """Warn if a user's file changes code that is injected. A class that it only gains changes no checkpoint."""
    old = checkout.records.get(new.key)
    if not old or not new.manifest or old.body == new.body or code_of(old) <= code_of(new):
        return None
    number = next(each for each in count(2) if f"{new.key}_{each}" not in checkout.traces)
    options = f"--key {new.key}_{number}"
    if makes_rows(new.manifest):
        effect = "Checkpoints that you trained earlier will run the new code too, so their results may change."
        options += f" --prefix V{number}"
    else:
        effect = "Your earlier yamls and checkpoints will train with the new code too."
    return (
        f"this replaces the code of {new.key}. {effect} To keep both versions, copy {new.source} to a new name, and "
        f"add the copy with `{options}`. Then undo your edit in {new.source}, and add that again."
    )
