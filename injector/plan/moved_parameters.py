"""Keep a user's code right in a release that has put a new parameter among those of a stock class."""

import ast
import re

from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.source import Splice


def moved_parameters(file: ClassFile) -> list[Splice]:
    """Pass arguments to a stock parent by keyword, from the first one whose position this release has changed."""
    splices = _activations(file)
    for node in file.classes.values():
        base = ast.unparse(node.bases[0]).rpartition(".")[2] if node.bases else ""
        if base in file.classes:
            continue
        stock = [each.name for each in file.parameters(base)]
        for call in ast.walk(node):
            match call:
                case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), arguments):
                    splices += _by_keyword(file, arguments, stock)
    return splices


def _by_keyword(file: ClassFile, arguments: list[ast.expr], stock: list[str]) -> list[Splice]:
    names = [getattr(argument, "id", "") for argument in arguments]
    first = next((index for index, name in enumerate(names) if name in stock and stock.index(name) > index), None)
    if first is None or not set(names[first:]) <= set(stock[first:]):
        return []
    starts = [file.source.span(argument)[0] for argument in arguments]
    return [Splice(start, start, f"{name}=") for start, name in zip(starts[first:], names[first:], strict=True)]


def _activations(file: ClassFile) -> list[Splice]:
    """YOLOv7 and older YOLOv5 have `Conv(c1, c2, k, s, p, g, act)`. ultralytics has the dilation before `act`."""
    splices = []
    for call in ast.walk(file.source.tree):
        match call:
            case ast.Call(ast.Name("Conv" | "DWConv" as name), [*others, last]) if name not in file.classes:
                is_activation = re.fullmatch(r"True|False|(self\.)?act\w*|nn\..+", ast.unparse(last))
                if is_activation and [each.name for each in file.parameters(name)][len(others) :] == ["d", "act"]:
                    start = file.source.span(last)[0]
                    splices.append(Splice(start, start, "act="))
    return splices
