"""Keep a file's `__all__` in step. One that is not a plain literal is left alone: our imports never need it."""

import ast
from collections.abc import Collection, Sequence

import libcst as cst

from yoloinject.checkout.names import defined_by
from yoloinject.checkout.source import Source, Splice
from yoloinject.edits.fragments import extend, shorten


def export(source: Source, names: Sequence[str]) -> list[Splice]:
    displays = _displays(source)
    listed = {name for display in displays for name in _strings(display)}
    missing = [name for name in names if name not in listed]
    if not displays or not missing:
        return []
    first = displays[0]
    quote = "'" if first.elts and source.text[source.span(first.elts[-1])[1] - 1] == "'" else '"'
    return [extend(source, first, [cst.Element(cst.SimpleString(f"{quote}{name}{quote}")) for name in missing])]


def unexport(source: Source, names: Collection[str]) -> list[Splice]:
    return [shorten(source, each, names) for each in _displays(source) if not _strings(each).isdisjoint(names)]


def _displays(source: Source) -> list[ast.List | ast.Tuple]:
    values = (getattr(node, "value", None) for node in source.tree.body if defined_by(node) == ["__all__"])
    return [value for value in values if isinstance(value, ast.List | ast.Tuple)]


def _strings(display: ast.List | ast.Tuple) -> set[object]:
    return {item.value for item in display.elts if isinstance(item, ast.Constant)}
