"""Which of a file's classes are meant for yamls."""

import ast
from collections.abc import Sequence

from yoloinject.catalogue.spelling import plain
from yoloinject.checkout.names import mentions
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.row_classes.parents import parent_of
from yoloinject.user_modules.tidy import read_python


def with_its_blocks(file: OwnFile, name: str) -> list[str]:
    """Return a class, and the file's blocks that are named after it, such as C2f_Gate."""
    return [name, *(each for each in file.classes if each.endswith(f"_{name}") and parent_of(file, each))]


def are_versions(file: OwnFile, names: Sequence[str]) -> bool:
    """Posts often give one block in a version for each YOLO. The user need not choose between those."""
    parents = {parent_of(file, name) for name in names}
    return "" not in parents and len(parents) == len(names)


def singled_out(file: OwnFile) -> tuple[list[str], str]:
    """Return the classes and functions that the file itself points to, and what points to them."""
    roots = [name for name in file.candidates() if name in file.classes]
    if len(roots) < 2 or are_versions(file, roots):
        return [], ""
    body = read_python(file.source.path)[0].tree.body
    if listed := [name for name in _listed(body) if set(file.classes_used_by(name)) & set(file.modules)]:
        return [name for name in listed if not file.is_stock(name)] or listed, "`__all__`"
    tried = {name for node in body if isinstance(node, ast.If) and _is_main(node) for name in mentions(node)}
    if tried_roots := [name for name in roots if name in tried]:
        return tried_roots, "the `__main__` block"
    namesakes = [name for name in roots if plain(name) == plain(file.source.path.stem)]
    return (with_its_blocks(file, namesakes[0]), "the file's name") if namesakes else ([], "")


def _listed(body: Sequence[ast.stmt]) -> list[str]:
    for statement in body:
        match statement:
            case ast.Assign([ast.Name("__all__")], value):
                texts = [node.value for node in ast.walk(value) if isinstance(node, ast.Constant)]
                return list(dict.fromkeys(text for text in texts if isinstance(text, str)))
    return []


def _is_main(node: ast.If) -> bool:
    return "__name__" in mentions(node.test)
